// Loads a long timeline, scrolls through it, and prints how long its frames took.
/* global document, requestAnimationFrame, scrollBy */
import { browser, open } from "./browser.mjs";

// The page times itself, since a locator that waits on so many elements takes longer than they do.
const page = await open(process.env.LINK, "/sessions");
await page.goto(process.env.VIEW);
const shown = (selector) => page.evaluate(async (selector) => {
  while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 20));
  return performance.now().toFixed(0);
}, selector);
const [first, all] = [await shown(".step"), await shown(".sums:not([aria-busy])")];
const { steps, frames } = await page.evaluate(async () => {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 600;) {
    scrollBy(0, frames.length % 100 === 99 ? document.body.scrollHeight / 8 : 100);
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return { steps: document.querySelectorAll(".step").length, frames: frames.sort((a, b) => a - b) };
});
const at = (part) => frames[Math.floor(part * (frames.length - 1))].toFixed(0);
console.log(`first steps in ${first} ms, all ${steps} in ${all} ms; frames in ms: median ${at(0.5)}, 95th percentile ${at(0.95)}, longest ${at(1)}`);
await browser.close();
