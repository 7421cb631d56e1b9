import { projectRedactor as redactorOf } from '../../runtime/reviews/artifacts.ts';

export const projectRedactor: typeof redactorOf = redactorOf;
