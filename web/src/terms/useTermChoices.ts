import { useApi } from "../api/hooks";
import { useDenial } from "../api/session";
import { TermChoicesDocument } from "./terms.gen";

/** The terms that a filter can use. There are none for a user who may not read streams. */
export const useTermChoices = () => useApi(TermChoicesDocument, {}, { enabled: !useDenial("streams", "INFORMED") }).data?.terms.nodes ?? [];
