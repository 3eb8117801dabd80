/*
 * What a user does with the page. The profiles are those of page_test.c.
 *   node page.cjs SCENARIO FILE
 */
const assert = require("node:assert/strict");
const inBrowser = require("./browser.cjs");

const HOSTILE_NAME = "</script><b>&amp]]><!--<script>\"'\\";
const ROW = 18;
const NAMES_WIDTH = 170;
const FIRST_LANE = 54;

let page;

const settle = () => page.waitForSelector("body[aria-busy=false]");

async function read(selector) {
  await settle();
  return (await page.innerText(selector)).replace(/\s+/g, " ").trim();
}

async function expectText(selector, part) {
  const text = await read(selector);
  assert.ok(text.includes(part), `no '${part}' in ${selector}: ${text.slice(0, 500)}`);
}

async function press(...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settle();
  }
}

/* A place in a graph, by share of its width and row; rows below 0 count from the bottom. */
async function place(graph, share, row) {
  await settle();
  const { x, y, width, height } = await page.locator(`${graph} canvas`).boundingBox();
  return [x + width * share, y + (row < 0 ? height : 0) + (row + 0.5) * ROW];
}

async function expectFrame(share, row, text, graph = "#graph") {
  await page.mouse.move(...(await place(graph, share, row)));
  await expectText("#tip", text);
}

async function lanePlace(share, y = FIRST_LANE) {
  const box = await page.locator("#lanes canvas").boundingBox();
  return [box.x + NAMES_WIDTH + (box.width - NAMES_WIDTH) * share, box.y + y];
}

async function drag(from, to) {
  await page.mouse.move(...(await lanePlace(from)));
  await page.mouse.down();
  await page.mouse.move(...(await lanePlace(to)), { steps: 3 });
  await page.mouse.up();
}

/* What is painted at a place in the window, as red, green and blue. */
function colourAt(position) {
  return page.evaluate(async ([x, y]) => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const canvas = document.elementFromPoint(x, y);
    const corner = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - corner.x, y - corner.y, 1, 1).data].slice(
      0,
      3,
    );
  }, position);
}

/* In CIELAB, as Chromium shows them to someone with that kind of vision. */
async function seenColours(colours, type) {
  const session = await page.context().newCDPSession(page);
  await page.evaluate((list) => {
    const strip = document.body.appendChild(document.createElement("canvas"));
    Object.assign(strip, { width: list.length, height: 1, style: "position:fixed;z-index:9" });
    strip
      .getContext("2d")
      .putImageData(
        new ImageData(Uint8ClampedArray.from(list.flatMap((rgb) => [...rgb, 255])), list.length),
        0,
        0,
      );
  }, colours);
  await session.send("Emulation.setEmulatedVisionDeficiency", { type });
  const shot = await page.screenshot({ clip: { x: 0, y: 0, width: colours.length, height: 1 } });
  await session.detach();
  return page.evaluate(
    async (bytes) => {
      const image = await createImageBitmap(new Blob([Uint8Array.from(bytes)]));
      const context = new OffscreenCanvas(image.width, 1).getContext("2d");
      context.drawImage(image, 0, 0);
      document.body.lastChild.remove();
      return Array.from({ length: image.width }, (_, x) => {
        const [r, g, b] = context.getImageData(x, 0, 1, 1).data;
        context.fillStyle = `lab(from rgb(${r} ${g} ${b}) l a b)`;
        return context.fillStyle.match(/-?[\d.]+/g).map(Number);
      });
    },
    [...shot],
  );
}

const scenarios = {
  async graph() {
    await expectText("header", "shop, pid 10");
    await expectText("#legend", "running 35.0% runnable 5.0% blocked 60.0%");
    await expectFrame(
      0.5,
      3,
      "save app 600 ms, 30.0% running 100 ms runnable 100 ms blocked 400 ms",
    );
    await expectFrame(0.1, 6, "[woken by worker] 800 ms");
    await expectText(
      "#functions",
      "40.0% 40.0% nap app 25.0% 25.0% lock libc.so.6 15.0% 20.0% parse",
    );
    await expectText("#functions", "15.0% 15.0% hash");

    await page.mouse.click(...(await place("#graph", 0.5, 3)));
    await expectText("#place", "save 600 ms, 30.0%");
    await expectFrame(0.9, 4, "hash app 100 ms");
    await page.click("text=On-CPU");
    await expectText("#place", "save 100 ms, 14.3%");
    await page.click("#back");
    await expectText("#place", "all 700 ms");
    await page.click("#inverted");
    await expectFrame(0.6, 1, "hash app 300 ms");
    await expectFrame(0.5, 2, "flush app 200 ms");
    await page.click("#inverted");
    await page.click("text=Off-CPU");
    await expectText("#place", "all 1.30 s");
    await page.click("text=Mixed");

    await page.click("#kernel");
    await expectFrame(0.1, 4, "[sleeping: sleep] 800 ms");
    await page.click("#wakers");
    await page.fill("#search", "HASH");
    await expectText("#matched", "No match");
    await page.fill("#search", "hash");
    await expectText("#matched", "Matched 15.0%, 300 ms");
    await page.fill("#search", "^(save|hash)$");
    await expectText("#matched", "Matched 40.0%, 800 ms");
    assert.equal(await read("tbody"), "0% 30.0% save app 15.0% 15.0% hash app");
    await page.fill("#search", "[runnable]");
    await expectText("#matched", "Matched 5.0%");
    await page.fill("#search", "");

    await settle();
    await page.click("tbody >> text=hash");
    await expectText("#place", "hash 300 ms, 15.0%");
    await expectFrame(0.3, -2, "flush app 200 ms", "#callers");
    await expectFrame(0.9, -2, "save app 100 ms", "#callers");
    await page.mouse.click(...(await place("#callers", 0.9, -2)), { button: "right" });
    await expectFrame(0.5, 1, "lock libc.so.6 500 ms");
    await page.click("#back");
    await page.click("#by-thread");
    await expectFrame(0.2, 2, "worker/11 1.00 s");
  },

  async timeline() {
    await expectText("#resolution", "States from every context switch");
    await page.mouse.move(...(await lanePlace(0.6)));
    await expectText("#tip", "sleeping 100% Sampled most: [sleeping: lock] lock < save < main");
    await drag(0.75, 0.5);
    await expectText("#range", "(250 ms)");
    await expectText("#legend", "blocked 100%");
    await expectText("#place", "all 500 ms");
    await expectText("tbody", "50.0% 50.0% lock");
    await page.click("#magnify");
    await drag(0, 0.5);
    await expectText("#place", "all 250 ms");
    await page.click("#whole");

    await page.mouse.click(...(await lanePlace(-0.1)));
    await expectText("#threads", "1 of 2 threads");
    await expectText("#legend", "running 50.0% runnable 10.0% blocked 40.0%");
    await page.click("#threads");
    await page.check("text=logger/12");
    await page.uncheck("#thread-list >> text=worker/11");
    await expectText("#legend", "running 20.0% blocked 80.0%");
  },

  async keyboard() {
    await settle();
    await press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
    await expectText("#tip", "save app 600 ms");
    await press("Enter");
    await expectText("#place", "save 600 ms");
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await press("y");
    await page.waitForFunction(() => document.body.textContent.includes("Copied 3 frames"));
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "shop\nmain\nsave");
    await press("Backspace");
    await expectText("#place", "main 2.00 s");
    await press("ArrowDown", "c");
    await expectText("#place", "nap 800 ms, 40.0% · callers above");
    await press("Escape", "1", "/", "p", "a", "r", "Enter");
    await expectText("#matched", "Matched 57.1%, 400 ms");
    await press("Escape", "3", "p");
    await page.waitForSelector("#thread-filter:focus");
    await press("l", "o", "g", "Enter", "Escape");
    await expectText("#place", "all 1.00 s");
    await page.focus("#lanes");
    await press("ArrowDown", "Enter", "ArrowRight", "Shift+ArrowRight", "ArrowRight");
    await expectText("#range", "0.0500 s to 0.1500 s");
    await expectText("#legend", "running 100%");
  },

  async colours() {
    const pages = [];
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      pages.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      const colours = [];
      for (const share of [0.2, 0.38, 0.9])
        colours.push(await colourAt(await place("#graph", share, 0)));
      for (const [state, share] of [0.2, 0.85, 0.6].entries())
        assert.deepEqual(await colourAt(await lanePlace(share)), colours[state]);

      for (const vision of ["none", "protanopia", "deuteranopia", "tritanopia"]) {
        const seen = await seenColours(colours, vision);
        seen.forEach((one, i) => {
          const distance = Math.hypot(...one.map((value, axis) => value - seen[(i + 1) % 3][axis]));
          assert.ok(distance > 15, `${colorScheme}, ${vision}: ${seen.join(" / ")}`);
        });
      }
    }
    assert.notEqual(pages[0], pages[1]);
  },

  async hostile() {
    for (const selector of ["#title", "#warnings", "tbody"])
      await expectText(selector, HOSTILE_NAME);
    await expectFrame(0.3, 3, HOSTILE_NAME);
    await page.mouse.move(...(await lanePlace(0.3)));
    await expectText("#tip", `${HOSTILE_NAME}\ufffd?/11`);
    await page.fill("#search", HOSTILE_NAME);
    await expectText("#matched", "Matched 100%");
    await page.click("text=Details");
    await expectText("#about", `${HOSTILE_NAME} ${HOSTILE_NAME}`);
    await page.click("#threads");
    await page.waitForSelector("#thread-list label");
    await expectText("#thread-list", HOSTILE_NAME);
    assert.equal(await page.locator("script").count(), 3);
    assert.equal(await page.locator("b:not(#tip b, #place b)").count(), 0);
  },

  async picture() {
    const titles = await page.locator("title").allTextContents();
    assert.ok(titles.includes(`${HOSTILE_NAME} (600 ms, 60%)`), titles.join("\n"));
    assert.equal(await page.locator("parsererror, script, b").count(), 0);
    const overflows = await page.$$eval("g:has(text)", (groups) =>
      groups.map((group) => {
        const [box, text] = [[...group.querySelectorAll("rect")].at(-1), group.lastChild].map((e) =>
          e.getBBox(),
        );
        return text.x + text.width > box.x + box.width;
      }),
    );
    assert.ok(overflows.length > 3 && !overflows.includes(true));
  },

  async large() {
    await expectText("#place", "all 100 s");
    await expectText("#threads", "4 of 204 threads, the rest idle");
    await page.fill("#search", "^leaf1234$");
    await expectText("#matched", "20.0 ms");
    await page.click("#inverted");
    await page.click("#threads");
    await page.click("#pick-all");
    await expectText("#place", "all 5100 s");
  },

  async coarse() {
    assert.match(await read("#resolution"), /merged within [\d.]+ µs/);
    await drag(0.25, 0.5);
    await page.mouse.move(...(await lanePlace(-0.1)));
    await expectText("#tip", "running 33.3% sleeping 66.7%");
  },

  async empty() {
    await expectText("#warnings", "The profile is empty");
    await press("ArrowDown", "Enter", "i", "c", "y", "p", "Escape");
    await expectText("#place", "all 0");
  },

  async diff() {
    await expectText("#title", "old.bprof → new.bprof");
    await expectText("#place", "all 1.70 s → 2.01 s, +310 ms");
    await expectText("tbody", `+600 ms +600 ms slower −300 ms −300 ms ${HOSTILE_NAME}`);
    await expectText("tbody", "(+10.0 ms) (+10.0 ms) steady");
    await expectFrame(0.1, 3, "slower 400 ms → 1.00 s, +600 ms 150% more");
    await expectFrame(0.5, 3, "steady 600 ms → 610 ms, +10.0 ms within noise");
    await expectFrame(0.96, 3, `${HOSTILE_NAME} 300 ms → 0, −300 ms gone`);

    const warmth = [];
    for (const share of [0.1, 0.5, 0.99]) {
      const [x, y] = await place("#graph", share, 3);
      const [red, , blue] = await colourAt([x, y - 6]);
      warmth.push(Math.sign(red - blue));
    }
    assert.deepEqual(warmth, [1, 0, -1]);
    await page.click("#widths >> text=Before");
    await expectFrame(0.1, 3, "steady");
    await page.click("text=Off-CPU");
    await expectText("#place", "all 400 ms → 400 ms, 0");
  },

  async live() {
    await page.fill("#search", "sleeping_half");
    assert.match(await read("#matched"), /Matched [\d.]+%/);
    await expectText("#threads", "thread");
  },
};

inBrowser(process.argv[3], (opened) => {
  page = opened;
  return scenarios[process.argv[2]]();
});
