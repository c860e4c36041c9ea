// Asks the API. The token is kept in storage, which unlike a cookie belongs to this port alone.
import { change } from "./address.js";

const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** Signs in, or out. @param {string} token */
export function setToken(token) {
  if (token) localStorage.setItem("token", token);
  else localStorage.removeItem("token");
}

export const hasToken = () => localStorage.getItem("token") !== null;

/** @param {string} path @param {Params} params @param {RequestInit} init */
async function request(path, params, init) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(localStorage.getItem("token") ?? "")}` };
  const response = await fetch(`/api/${path}?${change(new URLSearchParams({ tz }), params)}`, { ...init, headers }).catch(() => {
    throw new Error("the recorder does not answer: see that it is running, with clawtrail status");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("refused"));
  throw new Error(await response.json().then((body) => body.error, () => response.statusText));
}

/** @template {keyof Answers} P @param {P} path @param {Params} params @param {AbortSignal} [signal] @returns {Promise<Answers[P]>} */
export async function ask(path, params, signal) {
  return (await request(path, params, { signal })).json();
}

/** @param {object} order @param {AbortSignal} signal @returns {Promise<Shape[]>} */
export async function draw(order, signal) {
  return (await request("chart", {}, { method: "POST", body: JSON.stringify(order), signal })).json();
}

/** Saves every match as a file. @param {Params} filters @param {string} format */
export async function download(filters, format) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request("export", { ...filters, format }, {})).blob());
  link.download = `clawtrail-events.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
