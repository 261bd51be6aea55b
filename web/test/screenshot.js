// node screenshot.js PAGE PNG [KEY...] photographs a page after pressing some keys.
import { launch, openPage } from './browser.js';

const [path, picture, ...keys] = process.argv.slice(2);
const browser = await launch();
const page = await openPage(browser, path);
for (const key of keys) await page.keyboard.press(key);
await page.screenshot({ path: picture });
await browser.close();
if (page.faults.length > 0) throw new Error(page.faults.join('\n'));
