// Paths here are relative to the project, with `/` between names.

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** With its final slash, so that it is a prefix of the paths inside it. Empty at the top. */
export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1);
}

/** Every folder that the path lies in, the outermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

export function stemOf(path: string): string {
  return nameOf(path).replace(/(?<=.)\.[^.]*$/, '');
}

export function extensionOf(path: string): string {
  return nameOf(path).slice(stemOf(path).length);
}

/** Matches a path that ends in one of the names. Each is a regular expression, and spaces separate them. */
export function endingIn(names: string): RegExp {
  return new RegExp(`(^|/)(${alternatives(names)})$`);
}

/** Matches a path that lies in one of the folders, at any depth. They are written as for `endingIn`. */
export function lyingIn(folders: string): RegExp {
  return new RegExp(`(^|/)(${alternatives(folders)})/`);
}

/** A dot stands for itself, and `*` for any part of one name. */
function alternatives(names: string): string {
  return names.trim().split(/\s+/).join('|').replaceAll('.', '\\.').replaceAll('*', '[^/]*');
}
