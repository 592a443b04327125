import { call, useAction } from "./api.ts";
import { Field, Form } from "./components/form.tsx";
import { Alert, Prose } from "./components/notices.tsx";
import { storeToken } from "./session.ts";
import { t } from "./text/index.ts";

export function SignIn({ linkExpired }: { linkExpired: boolean }) {
  const action = useAction();
  async function signIn(field: (name: string) => string) {
    const token = field("token");
    // A header cannot carry anything else, and fetch would report that as a network error.
    if (!/^[ -~]+$/.test(token)) throw new Error(t.signIn.refused);
    await call("GET", "dashboard", undefined, token);
    storeToken(token);
  }
  return (
    <Form class="card padded stack" action={action} onSubmit={signIn}>
      <h1>{t.signIn.title}</h1>
      <p class="muted">
        <Prose text={t.signIn.how} />
      </p>
      <Field label={t.signIn.token} name="token" type="password" autocomplete="off" required />
      <Alert message={action.error ?? (linkExpired ? t.signIn.linkExpired : undefined)} />
      <button type="submit" class="primary">
        {t.signIn.title}
      </button>
    </Form>
  );
}
