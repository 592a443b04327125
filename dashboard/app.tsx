import { useEffect, useRef } from "preact/hooks";
import type { DashboardFacts } from "../src/server/api/dashboard.ts";
import { useOutage, useResource } from "./api.ts";
import { Alert } from "./components/notices.tsx";
import { clock } from "./format.ts";
import icon from "./icon.svg";
import { MemoryPage } from "./memory/page.tsx";
import { OverviewPage } from "./overview/page.tsx";
import { applyTheme, language, storedTheme, switchLanguage, THEMES } from "./preferences.ts";
import { ProvidersPage } from "./providers/page.tsx";
import { linkTo, PAGES, RouteContext, useNavigation, useRoute } from "./route.ts";
import { RoutingPage } from "./routing/page.tsx";
import { storeToken, useSession } from "./session.ts";
import { SignIn } from "./sign-in.tsx";
import { t } from "./text/index.ts";
import { ThreadsPage } from "./threads/page.tsx";
import { ThreadPage } from "./threads/thread.tsx";
import { TurnsPage } from "./turns/page.tsx";
import { TurnPage } from "./turns/turn-page.tsx";

export function App() {
  const session = useSession();
  if (session === "signing_in") return null;
  if (session === "signed_in") return <Navigation />;
  return (
    <main class="sign-in">
      <Brand />
      <SignIn session={session} />
      <div class="row">
        <Preferences />
      </div>
    </main>
  );
}

function Navigation() {
  return (
    <RouteContext.Provider value={useNavigation()}>
      <Shell />
    </RouteContext.Provider>
  );
}

function Shell() {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const facts = useResource<DashboardFacts>("dashboard", 3_000).data;
  const outage = useOutage();
  useEffect(() => {
    document.title = `${t.pages[route.page]} · Throughline`;
  }, [route.page]);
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
      <main ref={main} tabIndex={-1} class={outage === undefined ? undefined : "stale"}>
        {outage !== undefined && (
          <p class="notice bad outage" role="alert">
            {t.shell.unreachable} {t.shell.staleSince(clock(outage))}
          </p>
        )}
        {facts && <Notices {...facts} />}
        <CurrentPage />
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

function Notices({ demo, configProblem, configWarnings }: DashboardFacts) {
  return (
    <>
      {demo && <p class="notice demo">{t.shell.demo}</p>}
      {configProblem && <Alert message={`${t.shell.configInvalid}\n${configProblem}`} />}
      {configWarnings.length > 0 && <p class="notice demo">{[t.shell.configWarns, ...configWarnings].join("\n")}</p>}
    </>
  );
}

function CurrentPage() {
  const { page, query } = useRoute();
  const { id, tenant } = query;
  switch (page) {
    case "overview":
      return <OverviewPage />;
    case "turns":
      return id === undefined ? <TurnsPage /> : <TurnPage key={id} id={id} />;
    case "threads":
      return id === undefined ? <ThreadsPage /> : <ThreadPage key={`${tenant} ${id}`} id={id} tenant={tenant} />;
    case "memory":
      return <MemoryPage />;
    case "providers":
      return <ProvidersPage />;
    case "routing":
      return <RoutingPage />;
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
