import { useEffect, useRef } from "preact/hooks";
import { useResource } from "./api.ts";
import { Prose } from "./components/notices.tsx";
import icon from "./icon.svg";
import { MemoryPage } from "./memory/page.tsx";
import { OverviewPage } from "./overview/page.tsx";
import { applyTheme, language, storedTheme, switchLanguage, THEMES } from "./preferences.ts";
import { ProvidersPage } from "./providers/page.tsx";
import { linkTo, PAGES, type Route, useRoute } from "./route.ts";
import { storeToken, useSession } from "./session.ts";
import { SignIn } from "./sign-in.tsx";
import { t } from "./text/index.ts";
import { ThreadsPage } from "./threads/page.tsx";
import { ThreadPage } from "./threads/thread.tsx";
import { TurnsPage } from "./turns/page.tsx";

export function App() {
  const session = useSession();
  if (session === "signing_in") return null;
  if (session === "signed_in") return <Shell />;
  return (
    <main class="sign-in">
      <Brand />
      <SignIn linkExpired={session === "link_expired"} />
      <div class="row">
        <Preferences />
      </div>
    </main>
  );
}

function Shell() {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const demo = useResource<{ demo: boolean }>("dashboard").data?.demo;
  useEffect(() => {
    document.title = `${t.pages[route.page]} · Throughline`;
    scrollTo(0, 0);
  }, [route]);
  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t.shell.skip}
      </button>
      <header class="sidebar">
        <Brand />
        <nav>
          {PAGES.map((page) => (
            <a key={page} href={linkTo(page)} aria-current={page === route.page ? "page" : undefined}>
              {t.pages[page]}
            </a>
          ))}
        </nav>
      </header>
      <main ref={main} tabIndex={-1}>
        {demo && (
          <p class="notice demo">
            <Prose text={t.shell.demo} />
          </p>
        )}
        <CurrentPage {...route} />
      </main>
      <footer class="preferences">
        <Preferences />
        <button type="button" class="quiet" onClick={() => storeToken(null)}>
          {t.shell.signOut}
        </button>
      </footer>
    </div>
  );
}

function CurrentPage({ page, query }: Route) {
  const id = query.get("id");
  const tenant = query.get("tenant") ?? undefined;
  switch (page) {
    case "overview":
      return <OverviewPage />;
    case "turns":
      return <TurnsPage />;
    case "threads":
      return id === null ? <ThreadsPage /> : <ThreadPage key={`${query}`} id={id} tenant={tenant} />;
    case "memory":
      return <MemoryPage />;
    case "providers":
      return <ProvidersPage />;
  }
}

function Brand() {
  return (
    <div class="brand">
      <img src={icon} alt="" width={26} height={26} />
      Throughline
    </div>
  );
}

function Preferences() {
  return (
    <>
      <select aria-label={t.shell.language} onChange={(event) => switchLanguage(event.currentTarget.value)}>
        <option value="en" selected={language === "en"}>
          English
        </option>
        <option value="zh-CN" selected={language === "zh-CN"}>
          简体中文
        </option>
      </select>
      <select aria-label={t.shell.theme} onChange={(event) => applyTheme(event.currentTarget.value)}>
        {THEMES.map((theme) => (
          <option key={theme} value={theme} selected={theme === storedTheme()}>
            {t.shell.themes[theme]}
          </option>
        ))}
      </select>
    </>
  );
}
