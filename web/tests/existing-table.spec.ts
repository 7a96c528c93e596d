import { checkPage, expect, sharedData, test } from "./support/fixtures";
import { answer, button, chooseFromMenu, openTab, pick, row, statusOf, targetYAML } from "./support/streams";

test("fills an existing table with Chinook's recent customers and their related fields", async ({ page, server, warehouse }) => {
  const chinook = (file: string, type: string, ...flags: string[]) =>
    server.cli("records", "import", sharedData(`chinook/${file}.csv`), "--type", `/${type}`, "--key", `${type}Id`, ...flags);
  await chinook("employees", "Employee");
  await chinook("customers", "Customer", "--edge", "SupportRepId=/ServedBy:/Employee");
  await chinook("invoices", "Invoice", "--column-type", "Total=number", "--edge", "CustomerId=/BilledTo:/Customer");
  await server.apply("kind: vocabulary\nmetadata: {name: customer}\nspec: {keys: {LastOrder: datetime}}");
  for (const [customer, days] of Object.entries({ 1: 1, 2: 29, 3: 31 })) {
    const time = new Date(Date.now() - days * 86_400_000).toISOString();
    await server.cli("records", "set", `/Customer#import:${customer}`, `customer.LastOrder=${time}`);
  }
  await server.apply(targetYAML("warehouse", "postgres", { url: warehouse.url }));
  await warehouse.query("create table accounts (customer_id int primary key, rep_email text, totals jsonb, note text)");
  await warehouse.query("insert into accounts (customer_id, note) values (1, 'theirs'), (3, 'theirs')");

  await test.step("name the recent customers", async () => {
    await page.goto("/terms");
    await page.getByRole("link", { name: "New term" }).click();
    await page.getByLabel("Name").fill("recent-customers");
    await pick(page.getByRole("combobox", { name: "Field" }), "customer.LastOrder");
    await page.getByLabel("Operator").selectOption("is within the last");
    await page.getByLabel("Length of time").fill("30");
    await expect(page.getByText("2 records match")).toBeVisible();
    await checkPage(page, "term-time");
    await button(page, "Create term").click();
    await expect(page.getByRole("heading", { name: "recent-customers" })).toBeVisible();
  });

  await test.step("create a stream of them", async () => {
    await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Streams" }).click();
    await button(page, "Create stream").click();
    await page.getByLabel("Name", { exact: true }).fill("crm-accounts");
    await button(page.getByRole("dialog"), "Create").click();
    await button(page, "Add first filter").click();
    await button(page, "Add term").click();
    await pick(page.getByRole("combobox", { name: "Term" }), "recent-customers");
    await button(page, "Remove rule").click();
    await button(page, "Save").click();
    await expect(page.getByText("The stream is saved.")).toBeVisible();
  });

  await test.step("write to the table that has the name", async () => {
    await openTab(page, "Export target configuration");
    await page.getByRole("radio", { name: "warehouse" }).check();
    await button(page, "Next").click();
    await page.getByLabel("Target name").fill("accounts");
    await button(page, "Write to this table").click();
    await expect(page.getByLabel("Match on")).toHaveValue('["customer_id"]');
    await checkPage(page, "wizard-existing");
    await button(page, "Next").click();
    const columns = page.getByRole("table", { name: "Columns of accounts" });
    await expect(row(columns, "customer_id")).toContainText("Matched with customer.CustomerId");
    await expect(row(columns, "note")).toContainText("Left alone");

    const related = { "/ServedBy->employee.Email": "rep_email", "/BilledTo<-invoice.Total": "totals" };
    for (const [source, name] of Object.entries(related)) {
      await chooseFromMenu(page, "Add property", "Add related field");
      await page.getByLabel("Search fields").fill(source);
      await page.getByRole("checkbox", { name: `Select ${source}`, exact: true }).check();
      await button(page, "Add").click();
      await page.getByLabel("Export field name").last().fill(name);
      await expect(row(columns, name)).toContainText(`Set to ${source}`);
    }
    await checkPage(page, "wizard-existing-columns");
    await button(page, "Save").click();
    await expect(page.getByRole("alertdialog")).toContainText("Added");
    await checkPage(page, "plan-existing");
    await answer(page, "Save and update");
  });

  await button(page, "Start").click();
  await expect(statusOf(page)).toHaveText("StreamingExporting");
  await server.cli("stream", "wait", "crm-accounts");
  expect(
    await warehouse.query("select customer_id, rep_email, jsonb_array_length(totals) as invoices, note from accounts order by 1"),
  ).toEqual([
    { customer_id: 1, rep_email: "jane@chinookcorp.com", invoices: 7, note: "theirs" },
    { customer_id: 2, rep_email: "steve@chinookcorp.com", invoices: 7, note: null },
    { customer_id: 3, rep_email: null, invoices: null, note: "theirs" },
  ]);
});
