import { language } from "../preferences.ts";
import { en } from "./en.ts";
import { zh } from "./zh.ts";

/** Every word that the dashboard shows. The compiler holds each language to the shape of the English. */
export const t = language === "zh-CN" ? zh : en;
