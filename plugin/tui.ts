export default { id: 'lmas', tui: async (): Promise<void> => {}, setup: (): void => {} };
