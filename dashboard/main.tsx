import { render } from "preact";
import { App } from "./app.tsx";
import { applyTheme, language, storedTheme } from "./preferences.ts";
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/pages.css";
import "./styles/turns.css";

document.documentElement.lang = language;
applyTheme(storedTheme());
render(<App />, document.body.appendChild(document.createElement("div")));
