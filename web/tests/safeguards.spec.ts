import { checkPage, expect, test } from "./support/fixtures";
import { answer, button, chooseFromMenu, openTab, row, statusOf, streamYAML, targetYAML } from "./support/streams";

test("shows no green over a table that has gone or lacks a row", async ({ page, server, warehouse }) => {
  const write = (n: number) =>
    server.graphql(`mutation { writeRecord(input: {code: "/Item#test:${n}", properties: {}, name: "${n}"}) { userErrors { message } } }`);
  const verified = page.getByRole("link", { name: /^Verified/ });
  const failed = page.getByRole("link", { name: /^Verification failed/ });
  await write(1);
  await server.apply(
    targetYAML("warehouse", "postgres", { url: warehouse.url }) +
      streamYAML("items", { export: { target: "warehouse", mappings: [{ source: "Name", name: "name" }] } }),
  );
  await server.cli("stream", "start", "items");
  await page.goto("/streams/items/verification");
  await button(page, "Verify now").click();
  await expect(verified).toBeVisible();

  await test.step("a failed verification replaces the green one", async () => {
    await warehouse.query("drop table items");
    await button(page, "Verify now").click();
    await expect(failed).toBeVisible();
    await expect(verified).toHaveCount(0);
    await expect(statusOf(page)).toContainText("Incomplete");
    await expect(statusOf(page)).not.toContainText("Exporting");
    await checkPage(page, "verification-failed");
  });

  await test.step("a reprocess outdates it", async () => {
    await chooseFromMenu(page, "More", "Reprocess");
    await answer(page, "Reprocess");
    await expect(failed).toHaveCount(0);
    await expect(statusOf(page)).toContainText("Exporting");
    await button(page, "Verify now").click();
    await expect(page.getByText("The target is exact")).toBeVisible();
  });

  await test.step("a dismissed record shows in the header and the list", async () => {
    await warehouse.query("alter table items add check (name <> '2')");
    await write(2);
    await server.cli("stream", "wait", "items");
    await server.cli("stream", "dismiss", "items");
    await expect(statusOf(page)).toContainText("Incomplete");
    await expect(verified).toHaveCount(0);
    await expect(page.getByText("This result is outdated")).toBeVisible();
    await page.goto("/streams");
    await expect(row(page, "items")).toContainText("Incomplete");
  });
});

test("asks for a stored secret again when the address changes", async ({ page, server, warehouse }) => {
  const address = new URL(warehouse.url);
  const secret = decodeURIComponent(address.password) || "unused";
  address.password = "";
  await server.cli("stream", "create", "--name", "events", "--field", "n=int");
  await server.apply(targetYAML("warehouse", "postgres", { url: address.href, password: secret }));
  await server.cli(
    ...["connection", "create", "--name", "out", "--connector", "postgres", "--stream-id", "events"],
    ...["--prop", `url=${address.href}`, "--prop", `password=${secret}`],
  );
  address.hostname = address.hostname === "localhost" ? "127.0.0.1" : "localhost";
  const password = page.getByLabel("Password", { exact: true });

  for (const [path, saved] of [
    ["/targets/warehouse", "The target is saved"],
    ["/connections/out", "The connection is saved"],
  ] as const) {
    await page.goto(path);
    await openTab(page, "Settings");
    await page.getByLabel("URL", { exact: true }).fill(address.href);
    await button(page, "Save").click();
    await expect(password).toBeFocused();
    await expect(password).toHaveAccessibleDescription(/give it again/);
    await password.fill(secret);
    await button(page, "Save").click();
    await expect(page.getByText(saved)).toBeVisible();
  }
});
