export default { id: 'lmas', server: async (): Promise<object> => ({}), setup: (): void => {} };
