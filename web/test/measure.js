// node measure.js PAGE prints, as JSON, the milliseconds until the page has drawn, zoomed and answered a selection.
import { dragTimeline, launch, openPage } from './browser.js';

const browser = await launch();
const page = await openPage(browser, process.argv[2]);
const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
await painted();
const times = { draw: await page.evaluate(() => performance.now()) };
const measure = async (name, act) => {
  const start = performance.now();
  await act();
  await painted();
  times[name] = performance.now() - start;
};
const flame = await page.locator('#flame').boundingBox();
await measure('zoom', () => page.mouse.click(flame.x + 30, flame.y + 60));
await page.keyboard.press('Escape');
await measure('selection', () => dragTimeline(page, 0.05, 0.95));
await measure('inverted', () => page.keyboard.press('i'));
await measure('bottom-up', () => page.keyboard.press('3'));
console.log(JSON.stringify(times));
await browser.close();
