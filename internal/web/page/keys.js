// The keyboard's short cuts.
import { go, to } from "./address.js";

/** @param {number} step */
function moveFocus(step) {
  const links = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main a.open")]);
  links[Math.max(0, links.findIndex((link) => link === document.activeElement) + step)]?.focus();
}

/** @param {string[]} paths of the views, which the digits lead to */
export function listenForKeys(paths) {
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.closest("input, select, dialog");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const path = paths[Number(event.key) - 1], search = document.getElementById("search");
    if (path) go(to(path));
    else if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
    else if (event.key !== "/") return;
    else if (search) search.focus();
    else {
      go(to("/activity"));
      document.getElementById("search")?.focus();
    }
    event.preventDefault();
  });
}
