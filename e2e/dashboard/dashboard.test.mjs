// dashboard_test.go starts the recorders. What is expected of the capture is in its TRUTH.md.
/* global document, innerWidth */
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { after, test } from "node:test";
import { browser, open, settled } from "./browser.mjs";

const { CAPTURED, FINANCE, HOSTILE, MARKUP, FRESH, FRESH_SOCKET } = process.env;
after(() => browser.close());

/** Tests a page, which must also commit no fault. */
function visit(name, link, path, steps, options) {
  test(name, async () => {
    const page = await open(link, path, options);
    await steps(page);
    assert.deepEqual(page.faults, []);
    await page.close();
  });
}

async function click(locator) {
  await locator.click();
  await settled(locator.page());
}

async function search(page, text) {
  await page.keyboard.press("/");
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
  await settled(page);
}

const link = (page, name) => page.getByRole("link", { name });

visit("from a deleted file to the person who asked", CAPTURED, "/?since=all", async (page) => {
  assert.ok(!page.url().includes("token"));
  await click(link(page, "Files"));
  await search(page, "src/obsolete.txt");
  await click(link(page, "deleted src/obsolete.txt"));
  const asked = /Bob.*telegram:1002.*-1002000000001.*Apply the patch/s;
  assert.match(await page.locator(".cause").innerText(), asked);

  await page.reload();
  await settled(page);
  assert.match(await page.locator(".cause").innerText(), asked);
  await click(link(page, "Open the run"));
  assert.match(await page.locator(".sought").innerText(), /deleted src\/obsolete.txt/);
  assert.ok((await page.locator(".diff .added").allTextContents()).includes("+version two\n"));
});

visit("from a denied command to its requester, by keyboard", CAPTURED, "/?since=all", async (page) => {
  await search(page, "denied-run");
  await page.locator("main").focus();
  for (let row = ""; !/^decision/.test(row); row = await page.locator(":focus").innerText()) await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await settled(page);
  assert.match(await page.locator(".title").innerText(), /by telegram:1001.*echo denied-run.*denied/s);
  assert.match(await page.locator(".cause").innerText(), /Bob.*telegram:1002.*Run the other guarded echo/s);
  assert.match(await page.locator("dialog .mark.derived").first().innerText(), /approver derived/);
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.match(await page.locator(":focus").innerText(), /^decision/);
});

visit("from a day's spend to its job", CAPTURED, "/usage?since=2026-12-29&until=2027-01-07&grain=day", async (page) => {
  const plot = page.locator(".plot"), { width } = await plot.boundingBox();
  await plot.click({ position: { x: width * 0.45, y: 50 } }); // the fifth of ten days
  await settled(page);
  assert.equal(new URL(page.url()).searchParams.get("since"), "2027-01-02T00:00:00.000Z");
  await click(link(page, "(cron)"));
  const job = page.locator("tbody tr");
  // Its two calls had prompts of 6,100 and 6,200 tokens and completions of 61 and 62.
  assert.match(await job.innerText(), /^3dabd512-b2a4-4461-983d-6ddfecb89982\s+2\s/);
  assert.equal(await job.locator("[title]").last().getAttribute("title"), "12,423");
  await click(job.getByRole("link"));
  assert.match(await page.locator(".list").innerText(), /ran\s+echo from-cron.*Nightly check/s);
});

visit("a drag narrows the period, a count is what its filter leaves, and that is exported", CAPTURED, "/activity?since=2027-01-02&until=2027-01-02", async (page) => {
  const { x, y, width } = await page.locator(".plot").boundingBox(), at = (hour) => [x + (width * hour) / 24, y + 20];
  await page.mouse.move(...at(6.1));
  await page.mouse.down();
  await page.mouse.move(...at(6.9));
  await page.mouse.up();
  await settled(page);
  const { searchParams } = new URL(page.url());
  assert.deepEqual([searchParams.get("since"), searchParams.get("until")], ["2027-01-02T06:00:00.000Z", "2027-01-02T07:00:00.000Z"]);
  await click(link(page, /^token.usage 6\d$/));
  await page.goBack();
  await settled(page);
  await click(link(page, "approval.denied 1"));
  assert.equal(await page.locator(".row").count(), 1);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "CSV" }).click()]);
  assert.match(await readFile(await download.path(), "utf8"), /^time,.*\n.*approval.denied.*telegram:1002.*echo denied-run.*\n$/);
});

visit("a subagent's work is nested, in local time", CAPTURED, "/activity?since=all&action=subagent.started", async (page) => {
  assert.match(await page.locator(".row time").innerText(), /^12:2\d:\d\d$/);
  await click(page.locator(".row .open"));
  await click(link(page, "Open the run"));
  assert.match((await page.locator(".nested").allTextContents()).join(), /Subagent for.*Alice.*ls src.*CHILD-RESULT/s);
}, { timezoneId: "Asia/Kolkata" });

visit("every view fits a phone", CAPTURED, "/?since=all", async (page) => {
  const fits = async () => {
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), page.url());
    assert.equal(await page.getByRole("alert").count(), 0, page.url());
  };
  for (const view of await page.locator("aside nav a").all()) await click(view).then(fits);
  for (const path of ["/session?id=agent:main:main", "/person?since=all&person=telegram:1001"]) await page.goto(path).then(() => settled(page)).then(fits);
}, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });

visit("a new ledger gives the next step, and the live tail shows what comes", FRESH, "/", async (page) => {
  assert.match(await page.locator(".empty").innerText(), /clawtrail install/);
  await click(link(page, "Activity"));
  await click(link(page, "Live"));
  const [hello, ...rest] = (await readFile("../../testdata/captures/2026.9.6/envelopes.jsonl", "utf8")).split("\n");
  await page.goto("/activity?since=all&live=true&sender=1001");
  await settled(page);
  assert.equal(await page.locator(".row").count(), 0);
  const plugin = connect(FRESH_SOCKET);
  plugin.write([hello, ...rest.slice(0, 30), ""].join("\n"));
  await link(page, "asked Say hello").waitFor();
  plugin.destroy();
});

visit("markup in every recorded field stays text", HOSTILE, "/activity?all=true", async (page) => {
  const shown = MARKUP.replace("\u202e", "\\u202e");
  const staysText = async () => {
    await settled(page);
    assert.equal(await page.locator(":is(main, dialog) :is(img, script, textarea, a:not([href^='/']))").count(), 0, page.url());
    const text = await page.locator("body").textContent();
    assert.ok(text.includes(shown) && !text.includes("\u202e"), page.url());
  };
  const events = await page.locator(".row .open").evaluateAll((links) => links.map((a) => a.getAttribute("href")));
  assert.ok(events.length > 35);
  for (const href of events.slice(1)) { // but for the recorder's own start
    await page.locator(`a[href="${href}"]`).dispatchEvent("click");
    await staysText();
    await page.keyboard.press("Escape");
  }
  for (const view of await page.locator("aside nav a").all()) await view.click().then(staysText);
  const planted = encodeURIComponent(MARKUP);
  for (const path of [`/run?id=${planted}`, `/person?person=${planted}:${planted}`, `/files?path=*planted*`, "/usage?by=model", "/usage?by=job", `/activity?agent=${planted}`]) {
    await page.goto(path).then(staysText);
  }
  await page.locator(".plot").press("ArrowLeft").then(staysText);
});

test("no string can become markup", async () => {
  const page = await open(HOSTILE, "/");
  await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
});

test("without a token there is only the sign-in, and a metadata token sees no text", async () => {
  const page = await open(new URL(CAPTURED).origin, "/activity?since=all&sender=1002");
  const signIn = async (token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  assert.doesNotMatch(await page.locator("body").innerText(), /Bob/);
  await signIn("wrong");
  await page.getByText("That token is wrong").waitFor();
  await signIn(FINANCE);
  await page.locator(".row").first().waitFor();
  const text = await page.locator("body").innerText();
  assert.match(text, /Metadata only.*withheld.*Bob/s);
  assert.doesNotMatch(text, /echo|obsolete|guarded echo/i);
  assert.ok(await page.getByRole("searchbox").isDisabled());
  assert.deepEqual(await page.context().cookies(), []);
});
