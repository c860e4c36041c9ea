import { setToken } from "../api.js";
import { el } from "../dom.js";
import { code, failure } from "../parts.js";

/** @param {string} why the last token was refused */
export function signIn(why) {
  const input = /** @type {HTMLInputElement} */ (el("input.button", { type: "password", "aria-label": "Token", placeholder: "Token", required: true, autocomplete: "off" }));
  return el("main.signin", {}, el("form.card", { submit(event) {
    event.preventDefault();
    setToken(input.value.trim().replace(/^.*#token=/, ""));
    location.reload();
  } },
  el("img", { src: "/logo.svg", alt: "" }), el("h1", {}, "Sign in to clawtrail"),
  el("p.muted", {}, "Run ", code("clawtrail open"), " on the gateway's machine, or paste a token that its owner gave you."),
  why && failure(why), input, el("button.button.primary", {}, "Sign in")));
}
