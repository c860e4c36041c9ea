// The dashboard of a fleet of three: north, south, which is quiet and sends metadata, and one whose name is markup.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { browser, open, settled } from "./browser.mjs";

const { FLEET, PROMPTS, SCREENSHOTS } = process.env;
after(() => browser.close());

test("the overview sums all gateways, and leads to the quiet one's activity", async () => {
  const page = await open(FLEET, "/");
  assert.equal(await page.locator(".stat", { hasText: "Prompts" }).locator("strong").innerText(), PROMPTS);
  await page.getByText("1 of 3 gateways quiet").click();
  await settled(page);
  const rows = await page.locator("tbody tr").allInnerTexts();
  assert.equal(rows.length, 3);
  assert.match(rows[0], /^\s*south.*quiet.*3 hours ago.*Metadata/s);
  await page.locator("tbody a").first().click();
  await settled(page);
  const places = await page.locator(".row .gateway").allInnerTexts();
  assert.ok(places.length > 10 && places.every((place) => place === "south"), places.join());
  assert.deepEqual(page.faults, []);
});

test("every view shows, and a gateway's name stays text", async () => {
  for (const path of ["/", "/gateways", "/activity", "/sessions", "/people", "/usage?by=gateway", "/findings", "/files", "/activity?gateway=north&search=the"]) {
    const page = await open(FLEET, path);
    assert.deepEqual([path, await page.locator(".alert.failed").allInnerTexts(), page.faults], [path, [], []]);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/fleet${path.replaceAll(/\W/g, "-")}.png` });
    await page.close();
  }
});

test("a search says which gateway sent no content", async () => {
  const page = await open(FLEET, "/activity");
  await page.locator("#search").fill("the");
  await page.keyboard.press("Enter");
  await page.getByText(/gateway south .* sent metadata only/).waitFor();
});
