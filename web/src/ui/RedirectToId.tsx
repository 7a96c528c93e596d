import { Navigate, useLocation } from "react-router";

/** Puts the id in place of the name in an address such as /streams/NAME/history?version=1, and keeps the rest of it. */
export function RedirectToId({ id }: { id: string }) {
  const { pathname, search } = useLocation();
  const [, list, , ...rest] = pathname.split("/");
  return <Navigate replace to={{ pathname: ["", list, id, ...rest].join("/"), search }} />;
}
