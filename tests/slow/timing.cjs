/*
 * For scripts/bench.d/formats: the milliseconds until the page is on the screen, and the median
 * that it takes to work out and paint the result of each kind of action.
 *   node timing.cjs FILE
 */
const inBrowser = require("./browser.cjs");

const RUNS = 9;

/* These run in the page. */
async function timeOpening() {
  const frame = () => new Promise(requestAnimationFrame);
  while (document.getElementById("place").textContent === "") await frame();
  await frame();
  await frame();
  return performance.now();
}

function watchFrames() {
  const request = requestAnimationFrame;
  window.work = 0;
  window.requestAnimationFrame = (draw) =>
    request(() => {
      const start = performance.now();
      draw();
      /* Reading a pixel makes the canvas paint what it has put off. */
      document.querySelector("#graph canvas").getContext("2d").getImageData(0, 0, 1, 1);
      window.work += performance.now() - start;
    });
}

inBrowser(process.argv[2], async (page) => {
  console.log("open", Math.round(await page.evaluate(timeOpening)));

  const lanes = await page.locator("#lanes canvas").boundingBox();
  const graph = await page.locator("#graph canvas").boundingBox();
  const actions = {
    hover: (run) => page.mouse.move(graph.x + 100, graph.y + 9 + 18 * run),
    zoom: (run) => page.mouse.click(graph.x + 50, graph.y + (run % 2 ? 130 : 9)),
    search: (run) => page.fill("#search", run % 2 ? "hall" : ""),
    invert: () => page.click("#inverted"),
    async drag(run) {
      if (!run) await page.mouse.move(lanes.x + 180, lanes.y + 30).then(() => page.mouse.down());
      await page.mouse.move(lanes.x + lanes.width - 20 * run - 20, lanes.y + 30);
    },
  };
  await page.evaluate(watchFrames);
  for (const [name, act] of Object.entries(actions)) {
    const times = [];
    for (let run = 0; run <= RUNS; run++) {
      await act(run);
      await page.waitForSelector("body[aria-busy=false]");
      await page.evaluate(() => new Promise((done) => setTimeout(done, 20)));
      times.push(await page.evaluate(() => [window.work, (window.work = 0)][0]));
    }
    console.log(name, Math.round(times.slice(1).sort((a, b) => a - b)[RUNS >> 1]));
  }
});
