import { call, Problem, useAction } from "./api.ts";
import { Field, Form } from "./components/form.tsx";
import { Prose } from "./components/notices.tsx";
import { type Session, storeToken } from "./session.ts";
import { t } from "./text/index.ts";

export function SignIn({ session }: { session: Session }) {
  const action = useAction();
  async function signIn(field: (name: string) => string) {
    const token = field("token");
    // A header cannot carry anything else, and fetch would report that as a network error.
    if (!/^[ -~]+$/.test(token)) throw new Problem(t.signIn.refused, "token");
    await call("GET", "dashboard", undefined, { token }).catch((error: Problem) => {
      throw new Problem(error.code === "unanswered" ? t.shell.unreachable : error.message, "token");
    });
    storeToken(token);
  }
  const why = session === "ended" ? t.signIn.ended : session === "link_expired" && t.signIn.linkExpired;
  const submit = (
    <button type="submit" class="primary">
      {t.signIn.title}
    </button>
  );
  return (
    <Form class="card padded stack" action={action} onSubmit={signIn} buttons={submit}>
      <h1>{t.signIn.title}</h1>
      {why && (
        <p class="notice demo" role="alert">
          {why}
        </p>
      )}
      <p class="muted">
        <Prose text={t.signIn.how} />
      </p>
      <Field label={t.signIn.token} name="token" secret required />
    </Form>
  );
}
