import { Refusal } from "../api/operation";
import { confirm } from "../ui/confirm";
import { sentence } from "../ui/format";

/**
 * Makes a change that the server refuses at first if it would lose data. It then shows the loss, and repeats
 * the change if the user agrees. The result is undefined if they do not.
 */
export async function confirmLoss<Result>(action: string, change: (confirm: boolean) => Promise<Result>) {
  try {
    return await change(false);
  } catch (error) {
    if (!(error instanceof Refusal && error.has("UNCONFIRMED"))) throw error;
    const body = error.problems.map(({ message }) => <p key={message}>{sentence(message)}</p>);
    return (await confirm({ title: "This loses data", body, action: `${action} anyway`, danger: true })) ? change(true) : undefined;
  }
}
