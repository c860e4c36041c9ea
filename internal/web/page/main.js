// Signs in, and shows the view that the address names.
import { filtersOf, go, here, to } from "./address.js";
import { ask, hasToken, setToken } from "./api.js";
import { el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { listenForKeys } from "./keys.js";
import { badge, failure } from "./parts.js";
import { showSheet } from "./sheet.js";
import { activity } from "./views/activity.js";
import { files } from "./views/files.js";
import { findings } from "./views/findings.js";
import { gateways } from "./views/gateways.js";
import { health } from "./views/health.js";
import { overview } from "./views/overview.js";
import { people, person } from "./views/people.js";
import { sessions } from "./views/sessions.js";
import { signIn } from "./views/signin.js";
import { timeline } from "./views/timeline.js";
import { usage } from "./views/usage.js";

/** Those with an icon are in the menu, and the rest lie under one that is. @type {Record<string, { title: string, view: (visit: Visit) => Child, icon?: string, under?: string }>} */
const views = {
  "/": { title: "Overview", view: overview, icon: "overview" },
  "/activity": { title: "Activity", view: activity, icon: "activity" },
  "/sessions": { title: "Sessions", view: sessions, icon: "prompt" },
  "/people": { title: "People", view: people, icon: "people" },
  "/files": { title: "Files", view: files, icon: "file" },
  "/usage": { title: "Usage", view: usage, icon: "metric" },
  "/findings": { title: "Findings", view: findings, icon: "finding" },
  "/health": { title: "Health", view: health, icon: "health" },
  "/gateways": { title: "Gateways", view: gateways, icon: "gateways" },
  "/session": { title: "Session", view: timeline, under: "/sessions" },
  "/run": { title: "Run", view: timeline, under: "/sessions" },
  "/person": { title: "Person", view: person, under: "/people" },
};
const menuPaths = () => Object.keys(views).filter((path) => views[path].icon);

const menu = el("nav", { "aria-label": "Views" }), main = el("main", { tabindex: "-1" });
let visiting = new AbortController(), shown = "", content = false, fleet = false;

function show() {
  const params = new URLSearchParams(location.search), { title, view, under = location.pathname } = views[location.pathname] ?? views["/"];
  if (shown !== here({})) {
    const moved = shown.split("?")[0] !== location.pathname, focused = document.activeElement?.id;
    visiting.abort();
    const { signal } = (visiting = new AbortController());
    shown = here({});
    document.title = `${title} · clawtrail`;
    fill(menu, menuPaths().map((path) => el("a", { href: to(path), "aria-current": path === under && "page" }, icon(views[path].icon ?? ""), views[path].title)));
    fill(main, view({ params, filters: filtersOf(params), content, fleet, signal, ask: (path, query = {}) => ask(path, query, signal) }));
    ((!moved && focused && document.getElementById(focused)) || main).focus({ preventScroll: true });
    menu.scrollLeft = /** @type {HTMLElement} */ (menu.querySelector("[aria-current]") ?? menu).offsetLeft - menu.clientWidth / 3;
    if (moved) scrollTo(0, 0);
  }
  showSheet(params.get("event"));
}

/** @param {MouseEvent} event */
function followLink(event) {
  const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  if (!href || !href.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** Takes the other theme. Going back to the system's follows the system again. */
function switchTheme() {
  if (localStorage.getItem("theme")) localStorage.removeItem("theme");
  else localStorage.setItem("theme", matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  applyTheme();
}

/** @param {string} why */
function signOut(why) {
  setToken("");
  visiting.abort();
  removeEventListener("popstate", show);
  fill(document.body, signIn(why));
}

/** @param {Answers["health"]} standing */
function frame({ notice }) {
  return [
    el("aside", {}, el("a.brand", { href: "/" }, el("img", { src: "/logo.svg", alt: "" }), "clawtrail"), menu,
      el("footer", {}, !content && badge("plain", "Metadata only"),
        el("button.quiet", { type: "button", title: "Switch the theme", click: switchTheme }, icon("theme"), el("span", {}, "Theme")),
        el("button.quiet", { type: "button", title: "Sign out", click: () => signOut("") }, icon("leave"), el("span", {}, "Sign out")))),
    el("div.page", {}, notice && el("p.notice", {}, notice), main),
  ];
}

/** Takes the token out of a link, and so out of the address bar. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    setToken(token);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return token;
}

applyTheme();
takeToken();
addEventListener("hashchange", (event) => event.newURL.includes("#token=") && takeToken() && location.reload());
addEventListener("refused", () => hasToken() && signOut("That token is wrong or revoked, or was for a recorder that has stopped since."));
addEventListener("click", followLink);
if (hasToken()) {
  ask("health", {}).then((standing) => {
    content = standing.access === "content";
    fleet = standing.fleet ?? false;
    delete views[fleet ? "/health" : "/gateways"];
    fill(document.body, frame(standing));
    addEventListener("popstate", show);
    listenForKeys(menuPaths());
    show();
  }, (error) => hasToken() && fill(document.body, el("main", {}, failure(error))));
} else signOut("");
