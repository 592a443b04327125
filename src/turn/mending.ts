import type { Config } from "../config/schema.ts";
import type { Joined } from "../continuity/threads.ts";
import { isFromModel } from "../conversation/items.ts";
import { type LessonCache, mendScope } from "../model/repairs/lessons.ts";
import { Mending } from "../model/repairs/mending.ts";

/** A turn's mends, which commit with it. A thread keeps its own among what it withholds from a provider. */
export async function mendingOf(
  { transaction, history }: Joined,
  config: Config,
  cache: LessonCache,
): Promise<Mending> {
  const { tenant, createdAt, lessonsStamp } = transaction.state.record;
  const isReplyFrom = (scope: string, at: number) => {
    const issuer = transaction.get(history.keys[at] ?? "")?.issuer;
    return issuer !== undefined && mendScope(issuer) === scope;
  };
  return new Mending(config, {
    lessons: lessonsStamp ? await cache.read(tenant, lessonsStamp) : [],
    learn: (lessons) => transaction.learn(lessons),
    beganAt: createdAt,
    thread: {
      pinned: (scope) => transaction.withheldFrom(scope).keys(),
      pin: (scope, keys) => transaction.keepWithheld(scope, keys),
      hasUsed: (scope) => history.items.findLastIndex((item, at) => isFromModel(item) && isReplyFrom(scope, at)) >= 0,
    },
  });
}
