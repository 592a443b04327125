import type { ComponentChildren } from "preact";
import type { CapturedReply, CapturedRequest, TurnCapture } from "../../src/store/records/capture.ts";
import type { TurnRecord } from "../../src/store/records/turn.ts";
import { Bytes, Fold } from "../components/fold.tsx";
import { Card, Segments } from "../components/frame.tsx";
import { Alert, Loaded } from "../components/notices.tsx";
import { Switch, useSettings } from "../components/switch.tsx";
import { bytes, dotted } from "../format.ts";
import { changeQuery, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { Conversation } from "./conversation.tsx";
import { Changes, NotCaptured, useCapture } from "./difference.tsx";

interface CaptureState {
  enabled: boolean;
  maxBytes: number;
  maxAgeDays: number;
  turns: number;
  bytes: number;
}

export function CaptureSwitch() {
  const { resource, action, unsaved, save } = useSettings<CaptureState>("capture");
  return (
    <div class="card padded stack tight capture">
      <Loaded resource={resource}>
        {(state) => (
          <Switch
            label={t.capture.title}
            about={`${t.capture.about(state.maxAgeDays, bytes(state.maxBytes))} ${t.capture.held(state.turns, bytes(state.bytes))}`}
            on={unsaved.enabled ?? state.enabled}
            onChange={(enabled) => save({ enabled })}
          />
        )}
      </Loaded>
      <Alert message={action.error} />
    </div>
  );
}

export function Capture({ turn }: { turn: TurnRecord }) {
  const resource = useCapture(turn.id);
  if (resource.error?.code === "not_found") {
    return (
      <Card title={t.capture.requests}>
        <div class="padded">
          <NotCaptured />
        </div>
      </Card>
    );
  }
  return <Loaded resource={resource}>{(capture) => <Exchanges capture={capture} />}</Loaded>;
}

function Exchanges({ capture: { client, attempts, difference } }: { capture: TurnCapture }) {
  const views: Record<string, [label: string, content: ComponentChildren]> = {
    client: [t.capture.client, <Request key="client" request={client} />],
  };
  for (const [index, { request, reply }] of attempts.entries()) {
    const n = index + 1;
    if (request) views[`request-${n}`] = [t.capture.request(n), <Request key={n} request={request} />];
    if (reply) views[`reply-${n}`] = [t.capture.reply(n), <Reply key={n} reply={reply} />];
  }
  if (difference) {
    const changes = (
      <div class="padded">
        <Changes difference={difference} />
      </div>
    );
    views.difference = [t.capture.difference, changes];
  }
  const names = Object.keys(views);
  const asked = useRoute().query.view;
  const view = names.find((name) => name === asked) ?? names.findLast((name) => name.startsWith("request")) ?? "client";
  const options = Object.fromEntries(Object.entries(views).map(([name, [label]]) => [name, label]));
  const show = (next: string) => changeQuery({ view: next }, "replaceState");
  return (
    <Card
      title={t.capture.requests}
      actions={<Segments label={t.capture.requests} options={options} value={view} onChange={show} />}
    >
      {views[view]?.[1]}
    </Card>
  );
}

const headerLines = (headers: CapturedReply["headers"]) =>
  Object.entries(headers).map(([name, value]) => `${name}: ${value}`);

function Request({ request }: { request: CapturedRequest }) {
  const { url, headers, body, conversation } = request;
  return (
    <>
      <Conversation passages={conversation} />
      <Fold summary={dotted(t.capture.raw, bytes(body.length))}>
        {() => <Bytes text={[...(url ? [`POST ${url}`] : []), ...headerLines(headers), "", body].join("\n")} />}
      </Fold>
    </>
  );
}

function Reply({ reply: { status, headers, body, truncated } }: { reply: CapturedReply }) {
  return (
    <div class="padded stack tight">
      <Bytes text={[`HTTP ${status}`, ...headerLines(headers), "", body].join("\n")} />
      {truncated && <small>{t.capture.truncated}</small>}
    </div>
  );
}
