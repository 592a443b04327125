export type Language = "en" | "zh-CN";
export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

/** Fixed for the life of the page, so that text needs no state. */
export const language: Language = (localStorage.getItem("language") ?? navigator.language).startsWith("zh")
  ? "zh-CN"
  : "en";

export function switchLanguage(next: string): void {
  localStorage.setItem("language", next);
  location.reload();
}

export function storedTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem("theme")) ?? "system";
}

export function applyTheme(theme: string): void {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}
