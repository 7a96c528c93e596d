import { inform } from "../ui/confirm";
import { toast } from "../ui/toast";

/** Says that something worked. The server's notices need reading, so they stay until they are closed. */
export function report(done: string, notices: string[]) {
  if (notices.length === 0) return toast(`${done}.`);
  const body = notices.map((notice) => <p key={notice}>{notice}</p>);
  inform(body, { title: done });
}
