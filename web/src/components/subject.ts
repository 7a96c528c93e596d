import type { Operation } from "../api/operation";

/**
 * A query whose root field has the alias `subject`, as in `subject: connection(id: $id) { … }`.
 * It lets one part show a stream, a connection or a pipeline.
 */
export type SubjectQuery<Fields, Variables = unknown> = Operation<{ subject: Fields | null }, { id: string } & Variables>;
