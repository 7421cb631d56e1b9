// Both OpenCodes provide these modules to a TUI plugin at run time. Only what lmas uses is declared.

declare module 'solid-js' {
  export function createSignal<T>(value: T): [() => T, (next: T) => void];
  export function createMemo<T>(compute: () => T, initial: T, options: { equals(a: T, b: T): boolean }): () => T;
  export function onCleanup(cleanUp: () => void): void;
}

declare module '@opentui/solid/jsx-runtime' {
  export function jsx(element: 'box' | 'text' | 'b', props: object): unknown;
}
