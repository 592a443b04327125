// Turns a Llama-shaped model, as Hugging Face stores it, into the GGUF file that llama.cpp reads. llama.cpp's own
// converter needs Python and PyTorch. The format: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ALIGNMENT = 32;
const TYPES = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPES = { f32: 0, bf16: 30 };
const TOKEN_TYPES = { normal: 1, control: 3 };

const NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

const u32 = (value: number) => Buffer.from(new Uint32Array([value]).buffer);
const u64 = (value: number) => Buffer.from(new BigUint64Array([BigInt(value)]).buffer);
const string = (value: string) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const padded = (bytes: Buffer) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

function typed(value: string | number | boolean | string[] | number[]): Buffer[] {
  if (typeof value === "string") return [u32(TYPES.string), string(value)];
  if (typeof value === "boolean") return [u32(TYPES.bool), Buffer.from([Number(value)])];
  if (typeof value === "number") return [u32(TYPES.u32), u32(value)];
  const type = typeof value[0] === "string" ? TYPES.string : TYPES.i32;
  const items = value.map((item) => (typeof item === "string" ? string(item) : u32(item)));
  return [u32(TYPES.array), u32(type), u64(value.length), Buffer.concat(items)];
}

const float = (value: number) => [u32(TYPES.f32), Buffer.from(new Float32Array([value]).buffer)];

/** Transformers pairs each row of a head with the one half a head away, and llama.cpp with its neighbour. */
function interleave(bytes: Buffer, rows: number, heads: number): Buffer {
  const [size, perHead] = [bytes.length / rows, rows / heads];
  return Buffer.concat(
    Array.from({ length: rows }, (_, row) => {
      const within = row % perHead;
      const from = row - within + (within >> 1) + (within % 2) * (perHead / 2);
      return bytes.subarray(from * size, (from + 1) * size);
    }),
  );
}

function widen(bf16: Buffer): Buffer {
  const f32 = Buffer.alloc(bf16.length * 2);
  for (let at = 0; at < bf16.length; at += 2) bf16.copy(f32, at * 2 + 2, at, at + 2);
  return f32;
}

/** `window` is what the file claims. Past the window that it was trained on, the model runs but makes no sense. */
export function writeGguf(folder: string, path: string, window: number) {
  const json = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const [config, tokenizer] = [json("config.json"), json("tokenizer.json")];
  const tokens: string[] = [];
  for (const [token, id] of Object.entries<number>(tokenizer.model.vocab)) tokens[id] = token;
  const special = new Set(tokenizer.added_tokens.map((token: any) => token.id));
  const metadata = Object.entries({
    "general.architecture": typed("llama"),
    "llama.context_length": typed(window),
    "llama.block_count": typed(config.num_hidden_layers),
    "llama.embedding_length": typed(config.hidden_size),
    "llama.feed_forward_length": typed(config.intermediate_size),
    "llama.attention.head_count": typed(config.num_attention_heads),
    "llama.attention.head_count_kv": typed(config.num_key_value_heads),
    "llama.attention.layer_norm_rms_epsilon": float(config.rms_norm_eps),
    "llama.rope.freq_base": float(config.rope_theta),
    "tokenizer.chat_template": typed(json("tokenizer_config.json").chat_template),
    "tokenizer.ggml.model": typed("gpt2"),
    "tokenizer.ggml.pre": typed("smollm"),
    "tokenizer.ggml.tokens": typed(tokens),
    "tokenizer.ggml.token_type": typed(tokens.map((_, id) => TOKEN_TYPES[special.has(id) ? "control" : "normal"])),
    "tokenizer.ggml.merges": typed(tokenizer.model.merges.map((merge: unknown) => [merge].flat().join(" "))),
    "tokenizer.ggml.bos_token_id": typed(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": typed(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": typed(false),
  });

  const file = readFileSync(join(folder, "model.safetensors"));
  const start = 8 + Number(file.readBigUInt64LE());
  const { __metadata__, ...tensors } = JSON.parse(file.toString("utf8", 8, start));
  const heads: Record<string, number> = { q_proj: config.num_attention_heads, k_proj: config.num_key_value_heads };
  const [descriptions, contents]: Buffer[][] = [[], []];
  let offset = 0;
  for (const [name, { dtype, shape, data_offsets: span }] of Object.entries<any>(tensors)) {
    const [part, layer] = [name.split(".").at(-2)!, /layers\.(\d+)/.exec(name)?.[1]];
    if (dtype !== "BF16" || !NAMES[part]) throw new Error(`Cannot convert the tensor ${name}, of type ${dtype}.`);
    const raw = file.subarray(start + span[0], start + span[1]);
    const isVector = shape.length === 1;
    const bytes = padded(isVector ? widen(raw) : heads[part] ? interleave(raw, shape[0], heads[part]) : raw);
    descriptions!.push(string(`${layer ? `blk.${layer}.` : ""}${NAMES[part]}.weight`), u32(shape.length));
    descriptions!.push(...shape.toReversed().map(u64), u32(TENSOR_TYPES[isVector ? "f32" : "bf16"]), u64(offset));
    contents!.push(bytes);
    offset += bytes.length;
  }
  const head = [Buffer.from("GGUF"), u32(3), u64(contents!.length), u64(metadata.length)];
  const pairs = metadata.flatMap(([key, value]) => [string(key), ...value]);
  writeFileSync(path, Buffer.concat([padded(Buffer.concat([...head, ...pairs, ...descriptions!])), ...contents!]));
}
