// What a search for frames means.

/**
 * A regular expression, which ignores case unless it has a capital. One that does not parse is taken literally.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function compileSearch(query) {
  try {
    const pattern = new RegExp(query, /(?<!\\)[A-Z]/.test(query) ? '' : 'i');
    return (name) => pattern.test(name);
  } catch {
    return (name) => name.includes(query);
  }
}
