import { chromium } from "playwright-core";

export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"],
});

/** Waits until all that the view has asked for is shown. */
export async function settled(page) {
  await page.locator("h1").waitFor();
  await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
}

/** Opens a link as `clawtrail open` prints it, at a path. Whatever a page must never do goes into page.faults. */
export async function open(link, path, options = {}) {
  const { origin, hash } = new URL(link);
  const page = await browser.newPage({ baseURL: origin, locale: "en-US", timezoneId: "UTC", viewport: { width: 1360, height: 900 }, ...options });
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && page.faults.push(message.text()));
  page.on("dialog", (dialog) => page.faults.push(`dialog ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    const url = new URL(request.url());
    if (url.origin !== origin || url.pathname.includes("planted")) page.faults.push(`request ${url}`);
  });
  await page.goto(path + hash);
  await settled(page);
  return page;
}
