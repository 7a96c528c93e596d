import { checkPage, expect, test } from "./support/fixtures";
import { answer, button, chooseFromMenu, openTab, row } from "./support/streams";

test("creates data streams, previews one, and edits, clones, clears and deletes it", async ({ page, server }) => {
  const field = (index: number) =>
    page
      .getByRole("table", { name: "Fields" })
      .getByRole("row")
      .nth(index + 1);
  async function define(index: number, name: string, type: string) {
    if (index > 0) await button(page, "Add field").click();
    await field(index).getByLabel("Field name").fill(name);
    await field(index).getByRole("combobox", { name: "Type" }).fill(type);
    await page.keyboard.press("Tab");
  }
  async function post(events: string) {
    const headers = { Authorization: `Bearer ${server.token}` };
    const response = await fetch(`${server.url}/v1alpha2/connections/orders-in/events`, {
      method: "POST",
      headers,
      body: `{"events": [${events}]}`,
    });
    expect(response.status, await response.text()).toBeLessThan(300);
  }

  await test.step("a change stream needs a primary key", async () => {
    await page.goto("/streams");
    await chooseFromMenu(page, "Create", "New data stream");
    await page.getByRole("radio", { name: "Change stream" }).check();
    await page.getByLabel("Name", { exact: true }).fill("stock");
    await define(0, "sku", "string");
    await button(page, "Create stream").click();
    await expect(page.getByRole("alert")).toContainText("needs a primary key");
    await field(0).getByLabel("Primary key").check();
    await button(page, "Create stream").click();
    await expect(page.getByRole("heading", { name: "stock" })).toBeVisible();
    await expect(page.getByText("Change stream")).toBeVisible();
  });

  await test.step("an append stream with a partition key and a computed field", async () => {
    await page.goto("/streams/new");
    await page.getByLabel("Name", { exact: true }).fill("orders");
    await define(0, "id", "bigint not null");
    await define(1, "country", "strng");
    await field(1).getByLabel("Partition key").check();
    await define(2, "doubled", "int");
    await field(2).getByLabel("Kind").selectOption("Computed");
    await field(2).getByLabel("Expression").fill("id * 2");
    await button(page, "Create stream").click();
    await expect(field(1).getByRole("combobox", { name: "Type" })).toHaveAccessibleDescription(/strng/i);
    await checkPage(page, "data-stream-new");
    await field(1).getByRole("combobox", { name: "Type" }).fill("string");
    await page.keyboard.press("Tab");
    await button(page, "Create stream").click();
    await expect(page.getByRole("heading", { name: "orders" })).toBeVisible();
  });

  await test.step("see what is attached, and preview arriving records", async () => {
    await server.graphql(`mutation {
      createConnection(input: {name: "orders-in", type: SOURCE, connector: "rest", stream: "orders"}) { userErrors { message } }
      activateConnection(id: "orders-in") { userErrors { message } }
    }`);
    await page.reload();
    await expect(page.getByRole("link", { name: "Inbound from connection - orders-in" })).toBeVisible();
    await button(page, "Run preview").click();
    await expect(page.getByText("Listening…")).toBeVisible();
    await post(`{"id": 9007199254740993, "country": "DE"}`);
    await expect(row(page, "DE").getByRole("cell")).toHaveText(["9007199254740993", "DE", "null", "JSON"]);
    await checkPage(page, "data-stream-overview");
    await post(Array.from({ length: 40 }, (_, id) => JSON.stringify({ id })).join());
    await expect(page.getByText("30 records sampled. The sample is complete.")).toBeVisible();
  });

  await test.step("add a field while data flows", async () => {
    await openTab(page, "Schema");
    await expect(field(1).getByLabel("Partition key")).toBeChecked();
    await define(3, "note", "string");
    await button(page, "Save").click();
    await expect(page.getByText("The schema is saved.")).toBeVisible();
    await checkPage(page, "data-stream-schema");
    await page.reload();
    await expect(field(3).getByRole("combobox", { name: "Type" })).toHaveValue("STRING");
    await openTab(page, "History");
    await expect(page.getByRole("insertion").filter({ hasText: "note" })).toBeVisible();
    await openTab(page, "Monitoring");
    await expect(page.getByRole("group", { name: "Ingestion" })).toContainText("41");
    await checkPage(page, "data-stream-monitoring");
  });

  await test.step("rename a field, remove it and restore it, and keep its values", async () => {
    await server.graphql('mutation { deactivateConnection(id: "orders-in") { userErrors { message } } }');
    await openTab(page, "Schema");
    await field(1).getByLabel("Field name").fill("land");
    await button(page, "Save").click();
    await expect(button(page, "Discard")).toHaveCount(0);

    await button(field(1), "Remove field").click();
    await define(3, "nation", "string");
    await button(page, "Save").click();
    await button(page.getByRole("alertdialog", { name: "Remove land?" }), "Remove").click();
    await expect(page.getByRole("alertdialog", { name: "This loses data" })).toContainText("in 1 of the records");
    await button(page, "Save anyway").click();
    await expect(button(page, "Discard")).toHaveCount(0);

    await openTab(page, "History");
    await page.getByRole("link", { name: /^Version 2/ }).click();
    await button(page, "Restore").click();
    await answer(page, "Restore");
    await expect(page.getByText("Version 2 is restored.")).toBeVisible();
    await openTab(page, "Overview");
    await page.getByRole("radio", { name: "From the earliest" }).check();
    await button(page, "Run preview").click();
    await expect(row(page, "9007199254740993")).toContainText("DE");
    await server.graphql('mutation { activateConnection(id: "orders-in") { userErrors { message } } }');
    await page.reload();
  });

  await test.step("edit, clear, clone and delete", async () => {
    await openTab(page, "Overview");
    await chooseFromMenu(page, "More options", "Edit");
    await page.getByLabel("Description").fill("From the shop");
    await button(page, "Save").click();
    await expect(page.getByRole("paragraph").filter({ hasText: "From the shop" })).toBeVisible();

    await chooseFromMenu(page, "More options", "Clear");
    await answer(page, "Clear");
    await expect(page.getByText("orders is empty now.")).toBeVisible();
    await post(`{"id": 1, "country": "NO"}`);
    await page.getByRole("radio", { name: "From the earliest" }).check();
    await button(page, "Run preview").click();
    await expect(row(page, "NO").last()).toBeVisible();
    await button(page, "Stop preview").click();
    await expect(page.getByText("1 record sampled. You stopped it.")).toBeVisible();

    await chooseFromMenu(page, "More options", "Delete");
    await button(page, "Delete").click();
    await expect(page.getByRole("alertdialog").getByRole("alert")).toContainText("orders-in");
    await answer(page, "Cancel");
    await chooseFromMenu(page, "More options", "Clone");
    await button(page, "Clone").click();
    await expect(page.getByRole("heading", { name: "orders_clone" })).toBeVisible();
    await expect(page.getByRole("navigation", { name: "Lineage" }).getByRole("link")).toHaveCount(0);
    await chooseFromMenu(page, "More options", "Delete");
    await answer(page, "Delete");
    await expect(page.getByRole("table").getByRole("link")).toHaveText(["orders", "stock"]);
  });
});
