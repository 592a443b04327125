// Written by `npm run refresh:models`. Figures of 2026-12-11, from @earendil-works/pi-ai 1.10.0 and models.dev (both MIT).
// A line is: name, window, longest reply, what it reads, efforts, then dollars per million tokens as
// input/output/cache read/cache write, and the same after "N:" for a prompt of more than N tokens.
export const FIGURES: Readonly<Record<string, string>> = {
  openai: `
chat-latest 400000 128000 images ? 5/30/0.5/5
gpt-4.1 1047576 32768 images - 2/8/0.5/2
gpt-4.1-mini 1047576 32768 images - 0.4/1.6/0.1/0.4
gpt-4o 128000 16384 images - 2.5/10/1.25/2.5
gpt-4o-2024-08-06 128000 16384 images - 2.5/10/1.25/2.5
gpt-4o-2024-11-20 128000 16384 images - 2.5/10/1.25/2.5
gpt-4o-mini 128000 16384 images - 0.15/0.6/0.075/0.15
gpt-5 400000 128000 images minimal,low,medium,high 1.25/10/0.125/1.25
gpt-5-mini 400000 128000 images minimal,low,medium,high 0.25/2/0.025/0.25
gpt-5-nano 400000 128000 images minimal,low,medium,high 0.05/0.4/0.005/0.05
gpt-5-pro 400000 128000 images high 15/120/15/15
gpt-5.1 400000 128000 images none,low,medium,high 1.25/10/0.125/1.25
gpt-5.2 400000 128000 images none,low,medium,high,xhigh 1.75/14/0.175/1.75
gpt-5.2-pro 400000 128000 images medium,high,xhigh 21/168/21/21
gpt-5.3-codex 400000 128000 images none,low,medium,high,xhigh 1.75/14/0.175/1.75
gpt-5.4 1050000 128000 images none,low,medium,high,xhigh 2.5/15/0.25/2.5 272000:5/22.5/0.5/5
gpt-5.4-mini 400000 128000 images none,low,medium,high,xhigh 0.75/4.5/0.075/0.75
gpt-5.4-nano 400000 128000 images none,low,medium,high,xhigh 0.2/1.25/0.02/0.2
gpt-5.4-pro 1050000 128000 images medium,high,xhigh 30/180/30/30 272000:60/270/60/60
gpt-5.5 1050000 128000 images none,low,medium,high,xhigh 5/30/0.5/5 272000:10/45/1/10
gpt-5.5-pro 1050000 128000 images medium,high,xhigh 30/180/30/30 272000:60/270/60/60
gpt-5.6-cyber 400000 128000 images low,medium,high,xhigh,max 12.5/75/1.25/15.625
gpt-5.6-luna 1050000 128000 images none,low,medium,high,xhigh,max 0.2/1.2/0.02/0.25 272000:0.4/1.8/0.04/0.5
gpt-5.6-sol 1050000 128000 images none,low,medium,high,xhigh,max 4/20/0.4/5 272000:8/30/0.8/10
gpt-5.6-terra 1050000 128000 images none,low,medium,high,xhigh,max 2/12/0.2/2.5 272000:4/18/0.4/5
gpt-6-astra 1050000 128000 images low,medium,high,xhigh,max 10/50/1/12.5 272000:20/75/2/25
gpt-6-astra-healthcare 1050000 128000 images low,medium,high,xhigh,max 10/50/1/10 272000:20/75/2/20
gpt-6-cyber 1050000 128000 images low,medium,high,xhigh,max 20/100/2/25 272000:40/150/4/50
gpt-6-luna 1050000 128000 images none,low,medium,high,xhigh,max 0.1/0.5/0.01/0.125 272000:0.2/0.75/0.02/0.25
gpt-6-sol 1050000 128000 images none,low,medium,high,xhigh,max 2/10/0.2/2.5 272000:4/15/0.4/5
gpt-6.1-sol 1050000 128000 images low,medium,high,xhigh,max 2/10/0.1/2.5 272000:4/15/0.2/5
gpt-6.1-sol-healthcare 1050000 128000 images low,medium,high,xhigh,max 2/10/0.1/2 272000:4/15/0.2/4
gpt-6.1-terra 1050000 128000 images none,low,medium,high,xhigh,max 1/5/0.05/1.25 272000:2/7.5/0.1/2.5
gpt-6.2-astra 1050000 128000 images low,medium,high,xhigh,max 8/40/0.4/10 272000:16/60/0.8/20
gpt-6.2-astra-healthcare 1050000 128000 images low,medium,high,xhigh,max 8/40/0.4/10 272000:16/60/0.8/20
gpt-6.2-sol 1050000 128000 images low,medium,high,xhigh,max 2/10/0.1/2.5 272000:4/15/0.2/5
gpt-6.2-sol-healthcare 1050000 128000 images low,medium,high,xhigh,max 2/10/0.1/2.5 272000:4/15/0.2/5
gpt-6.3-astra 1050000 128000 images low,medium,high,xhigh,max 8/40/0.4/10 272000:16/60/0.8/20
gpt-daybreak-blue-latest 1050000 128000 images none,low,medium,high,xhigh,max 5/30/0.5/6.25 272000:10/45/1/12.5
gpt-daybreak-red-latest 400000 128000 images none,low,medium,high,xhigh,max 12.5/75/1.25/15.625
o3 200000 100000 images low,medium,high 2/8/0.5/2
o3-pro 200000 100000 images low,medium,high 20/80/20/20`,
  chatgpt: `
gpt-5.6-luna 272000 128000 images ?
gpt-5.6-sol 272000 128000 images ?
gpt-5.6-terra 272000 128000 images ?
gpt-6-astra 272000 128000 images low,medium,high,xhigh,max
gpt-6-luna 272000 128000 images none,low,medium,high,xhigh,max
gpt-6-sol 272000 128000 images none,low,medium,high,xhigh,max
gpt-6.1-sol 500000 128000 images low,medium,high,xhigh,max
gpt-6.1-terra 500000 128000 images none,low,medium,high,xhigh,max
gpt-6.2-astra 272000 128000 images low,medium,high,xhigh,max
gpt-6.2-sol 500000 128000 images low,medium,high,xhigh,max
gpt-6.3-astra 272000 128000 images low,medium,high,xhigh,max`,
  anthropic: `
claude-fable-5 1000000 128000 images ? 10/50/1/12.5
claude-fable-5-1 1000000 128000 images ? 10/50/0.25/12.5
claude-fable-5-2 1000000 128000 images ? 8/40/0.2/10
claude-haiku-4-5 200000 64000 images ? 1/5/0.1/1.25
claude-haiku-4-5-20251001 200000 64000 images ? 1/5/0.1/1.25
claude-haiku-5-5 1000000 128000 images none,low,medium,high,xhigh,max 0.1/0.5/0.01/0.125 100000:0.5/2.5/0.05/0.625
claude-opus-4-5 200000 64000 images ? 5/25/0.5/6.25
claude-opus-4-5-20251101 200000 64000 images ? 5/25/0.5/6.25
claude-opus-4-6 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-4-7 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-4-8 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-5 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-5-5 1000000 128000 images low,medium,high,xhigh,max 4/20/0.2/5
claude-sonnet-4-6 1000000 128000 images ? 3/15/0.3/3.75
claude-sonnet-5 1000000 128000 images ? 2/10/0.2/2.5
claude-sonnet-5-5 1000000 128000 images low,medium,high,xhigh,max 2/10/0.1/2.5`,
  google: `
deep-research-max-preview-04-2026 1048576 65536 images ? 2/12/0.2/2 200000:4/18/0.4/4
deep-research-preview-04-2026 1048576 65536 images ? 2/12/0.2/2 200000:4/18/0.4/4
gemini-2.5-flash 1048576 65536 images ? 0.3/2.5/0.03/0.3
gemini-2.5-flash-lite 1048576 65536 images ? 0.1/0.4/0.01/0.1
gemini-2.5-pro 1048576 65536 images ? 0.75/3.75/0.075/0.75
gemini-3-flash-preview 1048576 65536 images minimal,low,medium,high 0.5/3/0.05/0.5
gemini-3.1-flash-lite 1048576 65536 images minimal,low,medium,high 0.25/1.5/0.025/0.25
gemini-3.1-pro-preview 1048576 65536 images low,medium,high 2/12/0.2/2 200000:4/18/0.4/4
gemini-3.1-pro-preview-customtools 1048576 65536 images low,medium,high 2/12/0.2/2 200000:4/18/0.4/4
gemini-3.5-flash 1048576 65536 images minimal,low,medium,high 1.5/9/0.15/1.5
gemini-3.5-flash-lite 1048576 65536 images minimal,low,medium,high 0.3/2.5/0.03/0.3
gemini-3.6-flash 1048576 65536 images minimal,low,medium,high 0.75/3.75/0.075/0.75
gemini-3.7-flash 1048576 65536 images low,medium,high 0.75/3.75/0.075/0.75
gemini-3.8-flash 1048576 65536 images low,medium,high 0.75/3.75/0.075/0.75
gemini-4-argon 1048576 32768 images low,medium,high 4/20/0.2/4
gemini-4-carbon 1048576 32768 images low,medium,high 4/20/0.2/4
gemini-4-hydrogen 1048576 65536 images low,medium,high,xhigh 1.5/7.5/0.075/1.5
gemini-4-neon 1048576 65536 images low,medium,high,xhigh 3/15/0.15/3
gemini-flash-latest 1048576 65536 images minimal,low,medium,high 1.5/9/0.15/1.5
gemini-flash-lite-latest 1048576 65536 images minimal,low,medium,high 0.25/1.5/0.025/0.25
gemini-pro-latest 1048576 65536 images low,medium,high 2/12/0.2/2 200000:4/18/0.4/4
gemini-robotics-er-2-preview 131072 65536 images minimal,low,medium,high 1/5/0.1/1
gemma-4-26b-a4b-it 262144 32768 images minimal,high
gemma-4-31b-it 262144 32768 images minimal,high`,
  deepseek: `
deepseek-flash 1000000 384000 images none,low,high,max 0.3/1.2/0.006/0.3
deepseek-v4-pro 1000000 384000 text none,high,max 1.32/3.96/0.044/1.32`,
  moonshotai: `
kimi-k2.6 262144 ? images ? 0.95/4/0.16/0.95
kimi-k2.7-code 262144 ? images ? 0.95/4/0.19/0.95
kimi-k2.7-code-highspeed 262144 ? images ? 1.9/8/0.38/1.9
kimi-k3 1048576 ? images low,high,max 3/15/0.3/3
kimi-k3.1-pro 1048576 ? images low,high,max 2/10/0.2/2
kimi-k3.1-pro-highspeed 1048576 ? images low,high,max 4/20/0.2/4`,
  "kimi-coding": `
k3 1048576 ? images low,high,max
k3-256k 262144 ? images low,high,max
k3.1-pro 1048576 ? images low,high,max
k3.1-pro-highspeed 1048576 ? images low,high,max
kimi-for-coding 1048576 32768 images low,high,max
kimi-for-coding-highspeed 262144 32768 images ?`,
  "x-ai": `
grok-4.3 1000000 30000 images none,low,medium,high,xhigh 1.25/2.5/0.2/1.25 200000:2.5/5/0.4/2.5
grok-4.5 500000 ? images low,medium,high,xhigh 2/6/0.3/2 200000:4/12/0.6/4
grok-4.6 500000 ? images low,medium,high,xhigh 2/6/0.5/2 200000:4/12/1/4
grok-4.7 500000 ? images low,medium,high,xhigh 2/6/0.5/2 200000:4/12/1/4`,
  zai: `
glm-4.7 202752 131072 text ? 0.6/2.2/0.11/0.6
glm-5-turbo 202752 131072 text ? 1.2/4/0.24/1.2
glm-5.2 1000000 131072 text none,high,max 1.4/4.4/0.26/1.4
glm-5.2-highspeed 1000000 131072 text none,high,max
glm-5.3 1000000 131072 text low,high,max 1.4/4.4/0.26/1.4
glm-5.3-flash 1000000 131072 images low,high,max 0.15/0.5/0.03/0.15
glm-5.3-highspeed 1000000 131072 text low,high,max
glm-5.4 1000000 131072 images low,high,max 1.4/4.4/0.26/1.4`,
  minimax: `
MiniMax-M2.7 204800 131072 text ? 0.3/1.2/0.06/0.375
MiniMax-M2.7-highspeed 204800 131072 text ? 0.6/2.4/0.06/0.375
MiniMax-M3 1000000 524288 images ? 0.3/1.2/0.06/0.3 512000:0.6/2.4/0.12/0.6
MiniMax-M3.1-Flash 1000000 524288 images low,medium,high,xhigh,max 0.15/0.6/0.015/0.15
MiniMax-M4 1000000 262144 images low,medium,high,xhigh,max 0.8/3.1/0.05/0.8`,
  mistral: `
codestral-2508 256000 8192 text - 0.3/0.9/0.03/0.3
codestral-latest 256000 4096 text - 0.3/0.9/0.03/0.3
deepseek-v4-1-flash-1017 1048576 128000 images none,low,high,max 0.3/1.2/0.007/0.3
magistral-medium-latest 262144 ? images none,high 1.5/7.5/0.15/1.5
ministral-14b-2512 262144 ? images - 0.2/0.2/0.02/0.2
ministral-14b-latest 262144 ? images - 0.2/0.2/0.02/0.2
ministral-3b-2512 131072 ? images - 0.1/0.1/0.01/0.1
ministral-3b-latest 131072 ? images - 0.1/0.1/0.01/0.1
ministral-8b-2512 262144 ? images - 0.15/0.15/0.015/0.15
ministral-8b-latest 262144 ? images - 0.15/0.15/0.015/0.15
mistral-large-2512 262144 ? images - 0.5/1.5/0.05/0.5
mistral-large-4 1048576 262144 images low,medium,high 0.7/2.1/0.07/0.7
mistral-large-latest 1048576 262144 images low,medium,high 0.7/2.1/0.07/0.7
mistral-medium-2604 262144 ? images none,high 1.5/7.5/0.15/1.5
mistral-medium-latest 262144 ? images none,high 1.5/7.5/0.15/1.5
mistral-small-2603 262144 256000 images none,high 0.15/0.6/0.015/0.15
mistral-small-latest 262144 256000 images none,high 0.15/0.6/0.015/0.15
voxtral-small-2507 32768 32000 text - 0.1/0.3/0.01/0.1
voxtral-small-latest 32768 32000 text - 0.1/0.3/0.01/0.1
zai-glm-5-3 1048576 131072 text low,high,max 1.4/4.4/0.14/1.4
zai-glm-5-3-flash 1048576 131072 images low,high,max 0.15/0.5/0.03/0.15
zai-glm-5-4 1048576 128000 images low,high,max 1.4/4.4/0.14/1.4`,
  xiaomi: `
mimo-v2.6-flash 1048576 131072 images none,high 0.14/0.28/0.0028/0.14
mimo-v2.6-pro 1048576 131072 images none,high 0.435/0.87/0.0036/0.435
mimo-v2.6-pro-ultraspeed 1048576 131072 images none,high 4.35/8.7/0.036/4.35`,
  qwen: `
deepseek-v4-flash-0731 1000000 384000 text none,low,high,max 0.06/0.18/0.015/0.06
deepseek-v4-pro 1000000 384000 text none,high,max 0.50207/1.5862/0.23/0.50207
deepseek-v4-pro-0813 1000000 384000 text none,low,high,max 0.55/2/0.3/0.55
deepseek-v4.1-flash 1000000 384000 images none,low,high,max 0.05/0.48/0.018/0.05
deepseek-v4.1-flash-1017 1000000 384000 images none,low,high,max 0.045/0.25/0.0025/0.045
glm-5.1 202752 128000 text none,high,max 0.9394/2.9524/0.17446/0.9394
glm-5.2 1000000 131072 text high,max 0.007/5.8/0.006/0.007
glm-5.3 1000000 131072 text low,high,max 0.0697/1.4/0.0689/0.0697
glm-5.4 1048576 131072 images low,high,max 1.4/4.4/0.26/1.4
kimi-k2.6 262144 ? images ? 0.65/3.41/0.15/0.65
kimi-k2.7-code 262144 16384 images ? 0.63/3.5/0.15/0.63
kimi-k3.1-pro 1048576 ? images none,low,medium,high,max 0.253/8.1/0.18/0.253
qwen3.6-flash 1000000 65536 images ? 0.1875/1.125/0.1875/0.234375 256000:0.75/3/0.75/0.9375
qwen3.6-plus 1000000 65536 images ? 0.325/1.95/0.325/0.40625 256000:1.3/3.9/1.3/1.625
qwen3.7-max 1000000 131072 text ? 1.475/4.425/0.295/1.84375
qwen3.7-plus 1000000 65536 images ? 0.2208/0.8808/0.0448/0.2752 256000:0.6608/2.6408/0.1328/0.8256
qwen3.8-flash 1000000 131072 images none,low,medium,xhigh 0.113/0.382/0.014/0.177
qwen3.8-max 1000000 131072 images none,low,medium,xhigh
qwen4-max 1000000 262144 images none,low,high,xhigh 1.425/4.275/0.07125/1.78125`,
  groq: `
openai/gpt-oss-120b 131072 65536 text low,medium,high 0.33/0.71/0.17/0.33
openai/gpt-oss-20b 131072 65536 text low,medium,high 0.17/0.36/0.09/0.17
openai/gpt-oss-safeguard-20b 131072 65536 text low,medium,high 0.17/0.36/0.09/0.17
qwen/qwen3.8-27b 131072 16384 images none,low,medium,high 0.8/4/0.8/0.8`,
  cerebras: `
gpt-oss-120b 131072 40960 text low,medium,high 0.35/0.75/0.35/0.35
qwen-3.8-27b 131072 40960 images none,low,medium,high 0.99/1.49/0.99/0.99`,
  together: `
MiniMaxAI/MiniMax-M3.1-Flash 1048576 524288 images ? 0.15/0.6/0.015/0.15
Qwen/Qwen3.5-9B 262144 65536 images ? 0.17/0.25/0.17/0.17
Qwen/Qwen3.6-Plus 1000000 65536 text ? 0.5/3/0.5/0.5
Qwen/Qwen3.7-Max 1000000 131072 text ? 2.5/7.5/0.5/2.5
Qwen/Qwen3.7-Plus 1000000 131072 text ? 0.32/1.28/0.32/0.32
Qwen/Qwen3.8-Flash 1000000 131072 images ? 0.15/0.47/0.15/0.15
Qwen/Qwen4-Max 1000000 262144 images ? 1.5/4.5/0.075/1.5
deepseek-ai/DeepSeek-V4.1-Flash 1048576 384000 images ? 0.3/1.2/0.006/0.3
deepseek-ai/DeepSeek-V4.1-Flash-1017 1048576 384000 images ? 0.3/1.2/0.006/0.3
deepseek-ai/DeepSeek-V4.1-Flash-1017-fast 1048576 384000 images ? 0.6/2.4/0.012/0.6
deepseek-ai/DeepSeek-V4.1-Flash-1017-spot 1048576 384000 images ? 0.2/0.8/0.004/0.2
elorian-labs/glimpse-1.0 262144 256000 images ? 0.6/3/0.06/0.6
meta-models/Muse-Glimmer-30B 131072 ? images ? 0.35/1.5/0.04/0.35
meta-models/Muse-Spark-Open-816B-A42B 1048576 131072 images ? 1.25/4.25/0.15/1.25
moonshotai/Kimi-K3 1048576 ? images ? 3/15/0.3/3
moonshotai/Kimi-K3.1-Pro 1048576 ? images ? 2/10/0.2/2
nvidia/NVIDIA-Nemotron-3.5-Super-VL 262144 ? images ? 0.15/0.5/0.02/0.15
ricursive-ai/Ripple-65B-Preview 131072 ? text ? 0.2/0.6/0.02/0.2
stepfun-ai/Step-5 1048576 65536 images ? 1/2.7/0.1/1
tencent/Hy4 1048576 65536 images ? 0.834/2.501/0.042/0.834
thinkingmachines/Inkling-2-Small 1048576 262144 images ? 0.3/1/0.03/0.3
zai-org/GLM-5.2 1048575 164000 text ? 1.4/4.4/0.26/1.4
zai-org/GLM-5.3 1048575 262144 text ? 1.26/3.96/0.234/1.26
zai-org/GLM-5.3-Flash 1048575 400000 images ? 0.15/0.5/0.03/0.15`,
  fireworks: `
accounts/fireworks/models/deepseek-v4p1-flash 1048576 384000 images none,low,high,max 0.3/1.2/0.006/0.3
accounts/fireworks/models/deepseek-v4p1-flash-1017 1048576 384000 images none,low,high,max 0.3/1.2/0.006/0.3
accounts/fireworks/models/ember-1 1048576 131072 images none,low,medium,high,max 3/15/0.3/3
accounts/fireworks/models/glm-5p3 1048573 262144 text low,high,max 1.4/4.4/0.26/1.4
accounts/fireworks/models/glm-5p3-flash 1048573 131072 images low,high,max 0.15/0.5/0.03/0.15
accounts/fireworks/models/hy4-flash 524288 65536 images none,high 0.07/0.281/0.003/0.07
accounts/fireworks/models/inkling-2-mini 1048576 65536 images minimal,low,medium,high,xhigh,max 0.15/0.5/0.015/0.15
accounts/fireworks/models/inkling-2-small 1048576 262144 images none,minimal,low,medium,high,xhigh,max 0.3/1/0.03/0.3
accounts/fireworks/models/kimi-k3 1048576 ? images low,high,max 3/15/0.3/3
accounts/fireworks/models/kimi-k3p1-pro 1048576 ? images low,high,max 2/10/0.2/2
accounts/fireworks/models/minimax-m3 512000 ? text low,medium,high 0.3/1.2/0.06/0.3
accounts/fireworks/models/minimax-m3p1-flash 1048576 524288 images low,medium,high,xhigh,max 0.15/0.6/0.015/0.15
accounts/fireworks/models/muse-spark-open 1048576 131072 images low,medium,high,xhigh 1.25/4.25/0.15/1.25
accounts/fireworks/models/nemotron-3-ultra-nvfp4 262144 128000 text none,medium,high 0.6/2.4/0.12/0.6
accounts/fireworks/models/nemotron-lightning-3p5-30b-a3b 262144 ? text ? 0.05/0.2/0.01/0.05
accounts/fireworks/models/qwen3p8-2p4t-a95b 262144 131072 text none,low,medium,xhigh 2/6/0.25/2
accounts/fireworks/models/qwen3p8-max 262144 131072 images none,low,medium,xhigh 2/6/0.25/2
accounts/fireworks/models/qwen4-max 262144 ? images none,low,high,xhigh 1.5/4.5/0.075/1.5
accounts/fireworks/models/ultramarine-1-flash-us 1048576 131072 images low,high,max 0.15/0.5/0.03/0.15`,
  nvidia: `
minimaxai/minimax-m3.1-flash 262144 ? images ?
mistralai/mistral-large-4-1t-a52b 262144 ? images ?
moonshotai/kimi-k3.1-pro 1048576 65536 images ?
nvidia/nemotron-3-nano-omni-30b-a3b-reasoning 256000 65536 images ?
nvidia/nemotron-3-ultra-550b-a55b 1000000 65536 text ?
nvidia/nemotron-3.5-bolt-e4b 65536 ? text ?
nvidia/nemotron-3.5-lightning-30b-a3b 262144 ? text ?
nvidia/nemotron-3.5-super-vl-120b-a12b 1048576 8192 images ?
poolside/laguna-xs-2.1 262144 16384 text ?
stepfun-ai/step-5-preview 1048576 ? images ?
thinkingmachines/inkling-2-mini 1048576 65536 text ?
thinkingmachines/inkling-2-small 1048576 131072 images ?
z-ai/glm-5.3-flash 1000000 131072 images ?`,
  huggingface: `
Amazon-FMR/Ergo 1048576 131072 text low,medium,high,xhigh,max 0.8/2.5/0.03/0.8
CohereLabs/command-a-plus-05-2026-bf16 192000 64000 images ? 0.3/1.5/0.15/0.3
LiquidAI/LFM2.5-24B-A2B 128000 ? text ? 0.05/0.7/0.025/0.05
LiquidAI/LFM3-1.7B 262144 8192 text ? 0.08/0.2/0.02/0.08
MiniMaxAI/MiniMax-M2.5 65536 ? text ? 0.3/1.2/0.06/0.3
MiniMaxAI/MiniMax-M2.7 196608 131072 text ? 0.6/1.8/0.6/0.6
MiniMaxAI/MiniMax-M3 1048576 524288 images ? 0.23/0.96/0.05/0.23
MiniMaxAI/MiniMax-M3.1-Flash 1048576 524288 images low,medium,high,xhigh,max 0.05/0.12/0.04/0.05
Qwen/Qwen2.5-72B-Instruct 32768 8192 text - 0.36/0.4/0.36/0.36
Qwen/Qwen3-14B 40960 32768 text ? 0.12/0.24/0.12/0.12
Qwen/Qwen3-235B-A22B-Instruct-2507 262144 16384 text - 0.09/0.55/0.09/0.09
Qwen/Qwen3-30B-A3B 40960 16384 text ? 0.12/0.5/0.12/0.12
Qwen/Qwen3-30B-A3B-Instruct-2507 262144 16384 text - 0.1/0.3/0.1/0.1
Qwen/Qwen3-32B 40960 16384 text ? 0.08/0.28/0.08/0.08
Qwen/Qwen3-Coder-30B-A3B-Instruct 262144 65536 text - 0.15/0.6/0.15/0.15
Qwen/Qwen3-Coder-480B-A35B-Instruct 262144 65536 text - 0.3/1/0.1/0.3
Qwen/Qwen3-Coder-Next 262144 65536 text - 0.12/0.8/0.07/0.12
Qwen/Qwen3-Next-80B-A3B-Instruct 262144 32768 text - 0.09/1.1/0.09/0.09
Qwen/Qwen3-VL-235B-A22B-Instruct 262144 32768 images - 0.2/0.88/0.11/0.2
Qwen/Qwen3-VL-30B-A3B-Instruct 262144 32768 images - 0.15/0.6/0.15/0.15
Qwen/Qwen3-VL-8B-Instruct 262144 32768 images - 0.25/0.75/0.12/0.25
Qwen/Qwen3.5-27B 262144 65536 images ? 0.26/2.6/0.26/0.26
Qwen/Qwen3.5-35B-A3B 262144 65536 images ? 0.14/1/0.05/0.14
Qwen/Qwen3.5-397B-A17B 262144 32768 images none,low,medium,high 0.45/3/0.22/0.45
Qwen/Qwen3.5-9B 262144 65536 images ? 0.085/0.125/0.0765/0.085
Qwen/Qwen3.6-27B 262144 65536 images ? 0.32/3.2/0.32/0.32
Qwen/Qwen3.6-35B-A3B 262144 65536 images ? 0.1/0.89/0.035/0.1
Qwen/Qwen3.8-2.4T-A95B 1000000 131072 text low,medium,xhigh 2/6/0.25/2
Qwen/Qwen3.8-27B 1000000 131072 images none,low,medium,xhigh 0.04/1.35/0.018/0.04
Qwen/Qwen3.8-Flash-Next 262144 131072 images low,medium,xhigh 0.15/0.5/0.03/0.15
Qwen/Qwen4-35B-A3B 1048576 262144 images none,low,high,xhigh 0.04/0.3/0.04/0.04
RadixArk/DaisyRose-27B 262144 ? images none,low,medium,xhigh 0.15/1.875/0.0375/0.15
RekaAI/reka-edge-2603 16384 14745 images - 0.1/0.1/0.1/0.1
XiaomiMiMo/MiMo-V2.6-Flash-MOPD 1048576 131072 text none,low,medium,high,xhigh 0.5/1/0.05/0.5
XiaomiMiMo/MiMo-V2.6-Flash-RL 1048576 131072 images none,low,medium,high,xhigh 0.3/0.27/0.02/0.3
XiaomiMiMo/MiMo-V2.6-Pro-RL 1048576 131072 images none,low,medium,high,xhigh 0.387/0.783/0.00324/0.387
deepseek-ai/DeepSeek-V3 163840 8192 text - 0.32/0.89/0.32/0.32
deepseek-ai/DeepSeek-V3.1 163840 8192 text ? 0.25/0.95/0.13/0.25
deepseek-ai/DeepSeek-V3.2 163840 65536 text ? 0.26/0.38/0.13/0.26
deepseek-ai/DeepSeek-V4-Flash 1048576 384000 text none,high,xhigh 0.07/0.14/0.014/0.07
deepseek-ai/DeepSeek-V4-Flash-0731 1048576 384000 text none,low,high,max 0.06/0.18/0.015/0.06
deepseek-ai/DeepSeek-V4-Flash-Vision-Exp 1048576 384000 images none,low,high,max 0.2156/0.6468/0.00686/0.2156
deepseek-ai/DeepSeek-V4-Pro 1048576 393216 text none,high,xhigh 0.62375/1.5016/0.22/0.62375
deepseek-ai/DeepSeek-V4-Pro-0813 1048576 384000 text none,low,high,max 0.55/2/0.3/0.55
deepseek-ai/DeepSeek-V4.1-Flash 1048576 384000 images none,low,high,max 0.15/0.2/0.02/0.15
deepseek-ai/DeepSeek-V4.1-Flash-1017 1048576 384000 images none,low,high,max 0.026/0.26/0.0013/0.026
google/gemma-3-12b-it 131072 ? images - 0.05/0.15/0.05/0.05
google/gemma-3-27b-it 131072 ? images - 0.08/0.16/0.08/0.08
google/gemma-4-26B-A4B-it 262144 32768 images ? 0.06164/0.2668/0.03588/0.06164
google/gemma-4-31B-it 262144 32768 images ? 0.34/0.1/0.1/0.34
ibm-granite/granite-4.2-8b 131072 117964 text none,low,high 0.06/0.15/0.015/0.06
inclusionAI/Ling-3.0-flash 131072 32768 text ? 0.06/0.18/0.012/0.06
inclusionAI/Ling-3.0-flash-VL 131072 32768 images ? 0.06/0.18/0.012/0.06
inclusionAI/LingSante-3.1-air-VL 131072 32768 images ? 0.12/0.36/0.024/0.12
meta-llama/Llama-3.1-70B-Instruct 131072 4096 text - 0.72/0.72/0.72/0.72
meta-llama/Llama-3.1-8B-Instruct 131072 4096 text - 0.02/0.04/0.02/0.02
meta-llama/Llama-3.3-70B-Instruct 131072 128000 text - 0.1/0.32/0.1/0.1
meta-llama/Llama-4-Maverick-17B-128E-Instruct 524288 16384 images - 0.35/1/0.17/0.35
meta-models/Muse-Glimmer-30B 131072 ? images low,medium,high,xhigh 0.25/1.1/0.03/0.25
meta-models/Muse-Spark-Open-816B-A42B 1048576 131072 images low,medium,high,xhigh 1.25/4.25/0.15/1.25
mistralai/Mistral-Large-4-1T-A52B 1048576 262144 images low,medium,high 0.7/2.1/0.07/0.7
moonshotai/Kimi-K2.5 262144 ? images ? 0.6/3/0.6/0.6
moonshotai/Kimi-K2.6 262144 ? images ? 0.57/2.4/0.114/0.57
moonshotai/Kimi-K2.7-Code 262144 ? images ? 0.6/3/0.12/0.6
moonshotai/Kimi-K3 1048576 ? images low,high,max 0.45/3.5/0.3/0.45
moonshotai/Kimi-K3.1-Pro 1048576 ? images low,high,max 1/5/0.1/1
nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16 262144 ? text ? 0.06/0.24/0.012/0.06
nvidia/NVIDIA-Nemotron-3-Super-120B-A12B-FP8 262144 ? text none,low,medium 0.075/0.4/0.075/0.075
nvidia/NVIDIA-Nemotron-3-Ultra-550B-A55B-BF16 262144 128000 text none,medium,high 0.3/1.2/0.06/0.3
nvidia/NVIDIA-Nemotron-3.5-Lightning-30B-A3B-BF16 1048576 262144 text ? 0.025/0.1/0.005/0.025
nvidia/NVIDIA-Nemotron-3.5-Super-VL-120B-A12B-BF16 1048576 8192 images ? 0.1/0.4/0.08/0.1
openai/gpt-oss-120b 131072 ? text low,medium,high 0.03/0.15/0.015/0.03
openai/gpt-oss-20b 131072 ? text low,medium,high 0.03/0.13/0.03/0.03
openai/gpt-oss-safeguard-20b 131072 ? text low,medium,high 0.07/0.2/0.07/0.07
reflection/Beam-1.0-501B-A23B 1048576 131072 text low,medium,high,xhigh,max 0.25/1/0.05/0.25
tencent/Hy4 1048576 65536 images none,high 0.834/2.501/0.042/0.834
tencent/Hy4-flash 1048576 65536 images none,high 0.035/0.1405/0.0015/0.035
thinkingmachines/Inkling 1048576 ? images none,minimal,low,medium,high,max 1.2/5/0.27/1.2
thinkingmachines/Inkling-2-Mini 1048576 65536 images none,minimal,low,medium,high,max 0.06/0.24/0.012/0.06
thinkingmachines/Inkling-2-Small 1048576 262144 images minimal,low,medium,high,max 0.15/0.5/0.03/0.15
thinkingmachines/Inkling-Small 524288 ? images none,minimal,low,medium,high,max 0.45/1.2/0.1/0.45
zai-org/GLM-4.6 202752 131072 text ? 0.5/2/0.1/0.5
zai-org/GLM-4.7 202752 131072 text ? 0.4/1.75/0.08/0.4
zai-org/GLM-4.7-Flash 131072 128000 text ? 0.0605/0.4/0.0605/0.0605
zai-org/GLM-5 202752 131072 text ? 1/3.2/1/1
zai-org/GLM-5.2 1048576 131072 text none,high,xhigh 0.5625/1.8/0.105/0.5625
zai-org/GLM-5.3 1048576 131072 text low,high,max 0.0698/1.32/0.0698/0.0698
zai-org/GLM-5.3-Flash 1048576 131072 images low,high,max 0.0356/0.0784/0.03/0.0356`,
  opencode: `
amazon-ergo-1.0 1048576 131072 text low,medium,high,xhigh,max 1.1/3.3/0.033/1.375
big-pickle 200000 32000 text ?
claude-fable-5 1000000 128000 images ? 10/50/1/12.5
claude-fable-5-1 1000000 128000 images ? 10/50/0.25/12.5
claude-fable-5-2 1000000 128000 images ? 8/40/0.2/10
claude-haiku-4-5 200000 64000 images ? 1/5/0.1/1.25
claude-haiku-5-5 1000000 128000 images ? 0.1/0.5/0.01/0.125 100000:0.5/2.5/0.05/0.625
claude-opus-4-5 200000 64000 images ? 5/25/0.5/6.25
claude-opus-4-6 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-4-7 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-4-8 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-5 1000000 128000 images ? 5/25/0.5/6.25
claude-opus-5-5 1000000 128000 images ? 4/20/0.2/5
claude-sonnet-4-6 1000000 128000 images ? 3/15/0.3/3.75
claude-sonnet-5 1000000 128000 images ? 2/10/0.2/2.5
claude-sonnet-5-5 1000000 128000 images ? 2/10/0.1/2.5
deepseek-v4-pro 1000000 384000 text high,max 1.74/3.48/0.145/1.74
deepseek-v4.1-flash 1000000 384000 images low,high,max 0.12/0.48/0.0024/0.12
deepseek-v4.1-flash-free 200000 32000 images low,high,max
deepseek-v4.1-flash-ultra-fast 1000000 384000 images low,high,max 1.2/4.8/0.024/1.2
flint-v1.1-free 262144 ? text ?
gemini-3.5-flash 1048576 65536 images minimal,low,medium,high 1.5/9/0.15/1.5
gemini-3.5-flash-lite 1048576 65536 images minimal,low,medium,high 0.3/2.5/0.03/0.3
gemini-3.6-flash 1048576 65536 images minimal,low,medium,high 0.75/3.75/0.075/0.75
gemini-3.7-flash 1048576 65536 images low,medium,high 0.75/3.75/0.075/0.75
gemini-3.8-flash 1048576 65536 images low,medium,high 0.75/3.75/0.075/0.75
gemini-4-argon 1048576 65536 images low,medium,high 4/20/0.2/4
gemini-4-carbon 1048576 65536 images low,medium,high 4/20/0.2/4
gemini-4-hydrogen 1048576 65536 images low,medium,high,xhigh 1.5/7.5/0.075/1.5
gemini-4-neon 1048576 65536 images low,medium,high,xhigh 3/15/0.15/3
glm-5.3 1000000 131072 text low,high,max 0.56/1.76/0.104/0.56
glm-5.3-flash 1000000 131072 images low,high,max 0.15/0.5/0.03/0.15
gpt-5 400000 128000 images minimal,low,medium,high 1.07/8.5/0.107/1.07
gpt-5-codex 400000 128000 images low,medium,high 1.07/8.5/0.107/1.07
gpt-5-nano 400000 128000 images minimal,low,medium,high 0.05/0.4/0.005/0.05
gpt-5.1 400000 128000 images low,medium,high 1.07/8.5/0.107/1.07
gpt-5.1-codex 400000 128000 images low,medium,high 1.07/8.5/0.107/1.07
gpt-5.1-codex-max 400000 128000 images low,medium,high,xhigh 1.25/10/0.125/1.25
gpt-5.1-codex-mini 400000 128000 images low,medium,high 0.25/2/0.025/0.25
gpt-5.2 400000 128000 images low,medium,high,xhigh 1.75/14/0.175/1.75
gpt-5.2-codex 400000 128000 images low,medium,high,xhigh 1.75/14/0.175/1.75
gpt-5.3-codex 400000 128000 images low,medium,high,xhigh 1.75/14/0.175/1.75
gpt-5.4 1050000 128000 images low,medium,high,xhigh 2.5/15/0.25/2.5 272000:5/22.5/0.5/5
gpt-5.4-mini 400000 128000 images low,medium,high,xhigh 0.75/4.5/0.075/0.75
gpt-5.4-nano 400000 128000 images low,medium,high,xhigh 0.2/1.25/0.02/0.2
gpt-5.4-pro 1050000 128000 images medium,high,xhigh 30/180/30/30
gpt-5.5 1050000 128000 images low,medium,high,xhigh 5/30/0.5/5 272000:10/45/1/10
gpt-5.5-pro 1050000 128000 images medium,high,xhigh 30/180/30/30
gpt-5.6-luna 1050000 128000 images low,medium,high,xhigh,max 0.2/1.2/0.02/0.25 272000:0.4/1.8/0.04/0.5
gpt-5.6-sol 1050000 128000 images low,medium,high,xhigh,max 4/20/0.4/5 272000:8/30/0.8/10
gpt-5.6-terra 1050000 128000 images low,medium,high,xhigh,max 2/12/0.2/2.5 272000:4/18/0.4/5
gpt-6-astra 1050000 128000 images low,medium,high,xhigh,max 10/50/1/12.5 272000:20/75/2/25
gpt-6-luna 1050000 128000 images none,low,medium,high,xhigh,max 0.1/0.5/0.01/0.125 272000:0.2/0.75/0.02/0.25
gpt-6-sol 1050000 128000 images none,low,medium,high,xhigh,max 2/10/0.2/2.5 272000:4/15/0.4/5
gpt-6.1-sol 1050000 128000 images low,medium,high,xhigh,max 2/10/0.1/2.5 272000:4/15/0.2/5
gpt-6.2-astra 1050000 128000 images low,medium,high,xhigh,max 8/40/0.4/10 272000:16/60/0.8/20
gpt-6.2-sol 1050000 128000 images low,medium,high,xhigh,max 2/10/0.1/2.5 272000:4/15/0.2/5
gpt-6.3-astra 1050000 128000 images low,medium,high,xhigh,max 8/40/0.4/10 272000:16/60/0.8/20
grok-4.5 500000 ? images low,medium,high 2/6/0.3/2 200000:4/12/0.6/4
grok-4.6 500000 ? images low,medium,high,xhigh 2/6/0.5/2 200000:4/12/1/4
grok-4.7 500000 ? images low,medium,high,xhigh 2/6/0.5/2 200000:4/12/1/4
grok-build-0.1 256000 ? images ? 1/2/0.2/1
hy4-flash-free 1048576 65536 images none,high
iceman-free 262144 131072 text ?
kimi-k3 1048576 ? images low,high,max 3/15/0.3/3
kimi-k3.1-pro 1048576 ? images low,high,max 2/10/0.2/2
mimo-v2.6-flash-free 200000 32000 images ?
minimax-m2.5 204800 131072 text ? 0.3/1.2/0.06/0.3
minimax-m2.7 204800 131072 text ? 0.3/1.2/0.06/0.3
minimax-m3 512000 128000 images ? 0.3/1.2/0.06/0.3
mistral-large-4 524288 262144 images none,high 0.68/2.09/0.07/0.68
muse-ember-1.0 1048576 270000 images minimal,low,medium,high,xhigh,max 0.1/0.5/0.004/0.1 200000:0.3/1.5/0.012/0.3
muse-ember-1.1-free 1048576 270000 images minimal,low,medium,high,xhigh,max
muse-spark-1.2 1048576 131072 images minimal,low,medium,high,xhigh 1.25/4.25/0.15/1.25
muse-spark-1.3 1048576 131072 images minimal,low,medium,high,xhigh 1.25/4.25/0.15/1.25
muse-wonder-1.0 1048576 131072 images minimal,low,medium,high,xhigh,max 4/20/0.2/4
nemotron-3.5-lightning-free 262144 ? text ?
nemotron-3.5-super-vl-free 1048576 131072 images none,minimal,low,medium,high,xhigh
qwen3.5-plus 262144 65536 images ? 0.2/1.2/0.02/0.25
qwen3.6-plus 262144 65536 images ? 0.5/3/0.05/0.625
qwen3.8-flash 1000000 131072 images ? 0.15/0.47/0.016/0.2
qwen3.8-max 262144 131072 images low,medium,xhigh 2/6/0.25/2.5
qwen3.8-omni-flash 1000000 131072 images none,low,medium,xhigh 0.113/0.382/0.014/0.113
seaglass-alpha-free 1048576 131072 text minimal,low,medium,high,xhigh,max
subq-savant-1.4-free 4194304 ? images low,high,max
tidepool-alpha-free 1048576 131072 text minimal,low,medium,high,xhigh,max`,
};
