import { checkPage, expect, signInAs, test } from "./support/fixtures";
import { answer, button, chooseFromMenu, openTab, pick, row, statusOf, targetYAML } from "./support/streams";

test("creates a stream along with a connection, previews it, and sends it on through a sink", async ({
  page,
  server,
  warehouse,
  expectedErrors,
}) => {
  const field = (index: number) =>
    page
      .getByRole("table", { name: "Fields" })
      .getByRole("row")
      .nth(index + 1);
  const name = page.getByLabel("Name", { exact: true });

  await test.step("1. select a connector, fill in its fields, and select Next", async () => {
    await page.goto("/connections");
    await expect(page.getByRole("heading", { name: "No connections yet" })).toBeVisible();
    await page.getByRole("link", { name: "New connection" }).click();
    await expect(page.getByRole("region", { name: "Sinks" })).toBeVisible();
    await checkPage(page, "connection-connectors");
    await page.getByRole("link", { name: "REST" }).click();
    await page.getByLabel("Records that do not fit").selectOption("fail");
    await button(page, "Next").click();
  });

  await test.step("2. select New Stream, give it a name and a description, and select Next", async () => {
    await page.getByRole("radio", { name: "New stream" }).check();
    await button(page, "Next").click();
    await expect(name).toHaveAccessibleDescription("Enter a name.");
    await name.fill("orders");
    await page.getByLabel("Description").fill("Orders from the shop");
    await checkPage(page, "connection-stream");
    await button(page, "Next").click();
  });

  await test.step("3. specify the schema, and select Save", async () => {
    await field(0).getByLabel("Field name").fill("amount");
    await field(0).getByRole("combobox", { name: "Type" }).fill("nmber");
    await page.keyboard.press("Tab");
    await button(page, "Add field").click();
    await field(1).getByLabel("Field name").fill("doubled");
    await field(1).getByLabel("Kind").selectOption("Computed");
    await field(1).getByLabel("Expression").fill("amount * 2");
    await button(page, "Save").click();
  });

  await test.step("4. name the connection, and select Save; a refusal leads back to its field", async () => {
    await expect(page.getByRole("heading", { name: "Name the connection" })).toBeVisible();
    await name.fill("shop");
    await page.getByLabel("Description").fill("What the shop posts");
    await button(page, "Save").click();
    const type = field(0).getByRole("combobox", { name: "Type" });
    await expect(type).toHaveAccessibleDescription(/nmber/i);
    await type.fill("int not null");
    await page.keyboard.press("Tab");
    await button(page, "Save").click();
    await expect(name).toHaveValue("shop");
    await checkPage(page, "connection-name");
    await button(page, "Save").click();
    await expect(statusOf(page)).toContainText("Stopped");
  });

  await test.step("5. start it, follow the lineage bar, and run a preview", async () => {
    await button(page, "Activate").click();
    await expect(statusOf(page)).toContainText("Running");
    await button(page, "Send from here").click();
    const body = page.getByLabel("Request body");
    const example = await body.inputValue();
    expectedErrors.push(/status of 400/);
    await body.fill('{"events": [{"amount": "many"}]}');
    await button(page, "Send").click();
    await expect(body).toHaveAccessibleDescription(/amount/);
    await body.fill(example);
    await button(page, "Send").click();
    await expect(page.getByRole("group", { name: "Records out" })).toContainText(/out1/);
    await checkPage(page, "connection");

    await page.getByRole("link", { name: "Outbound to stream - orders" }).click();
    await expect(page.getByText("Orders from the shop")).toBeVisible();
    await page.getByRole("radio", { name: "From the earliest" }).check();
    await button(page, "Run preview").click();
    await expect(page.getByRole("table", { name: "Sampled records" }).getByRole("row").nth(1)).toHaveText("1nullJSON");
    await button(page, "Stop preview").click();
  });

  await test.step("a sink uses an export target, and starts at the latest or over again", async () => {
    await server.apply(targetYAML("warehouse", "postgres", { url: warehouse.url }));
    await page.goto("/connections/new/sink/postgres");
    await page.getByLabel("URL", { exact: true }).fill(warehouse.url);
    await button(page, "Test connection").click();
    await expect(page.getByText("The connection works")).toBeVisible();
    await checkPage(page, "connection-settings");
    await page.getByLabel("Export target").selectOption("warehouse");
    await expect(page.getByLabel("URL", { exact: true })).toHaveCount(0);
    await button(page, "Next").click();
    await pick(page.getByRole("combobox", { name: "Stream" }), "orders");
    await expect(page.getByRole("table", { name: "The stream’s fields" })).toContainText("INT NOT NULL");
    await button(page, "Next").click();
    await name.fill("copy");
    await button(page, "Save").click();

    await button(page, "Activation options").click();
    await page.getByRole("radio", { name: "Only new records" }).check();
    await checkPage(page, "connection-start");
    await button(page.getByRole("dialog"), "Activate").click();
    await expect(statusOf(page)).toContainText("Running");
    await server.graphql('mutation { awaitConnection(id: "copy") { userErrors { message } } }');
    expect((await warehouse.count("orders")) ?? 0).toBe(0);
    await button(page, "Deactivate").click();
    await answer(page, "Deactivate");
    await button(page, "Activation options").click();
    await page.getByRole("radio", { name: "Force a new start" }).check();
    await button(page, "Force activation").click();
    await expect.poll(() => warehouse.count("orders")).toBe(1);
    expect(await warehouse.query("select amount::int, doubled::int from orders")).toEqual([{ amount: 1, doubled: 2 }]);
  });

  await test.step("edit it, look at its tabs, and delete it", async () => {
    await openTab(page, "Settings");
    await name.fill("shop");
    await button(page, "Save").click();
    await expect(name).toHaveAccessibleDescription(/shop/);
    await name.fill("mirror");
    await button(page, "Save").click();
    await expect(page.getByRole("heading", { name: "mirror" })).toBeVisible();
    await checkPage(page, "connection-edit");
    await openTab(page, "Monitoring");
    await expect(page.getByRole("group", { name: "Publishing" })).toContainText("Publishing1");
    await openTab(page, "Owners");
    await expect(page.getByRole("main")).toContainText("admin");
    await openTab(page, "Audit log");
    await expect(row(page, "Update")).toBeVisible();

    await page.getByRole("navigation", { name: "Parent pages" }).getByRole("link").click();
    await expect(row(page, "mirror")).toContainText(/Running.*Sink.*orders/);
    await checkPage(page, "connections");
    await page.getByRole("link", { name: "mirror" }).click();
    await button(page, "More options").click();
    await expect(page.getByRole("menuitem", { name: "Delete" })).toHaveAccessibleDescription("Deactivate it first.");
    await page.keyboard.press("Escape");
    await button(page, "Deactivate").click();
    await answer(page, "Deactivate");
    await chooseFromMenu(page, "More options", "Delete");
    await answer(page, "Delete");
    await expect(page.getByRole("table", { name: "Connections" }).getByRole("row")).toHaveCount(2);
  });

  await signInAs(page, await server.userToken("reader", "viewer"));
  await page.goto("/connections/shop");
  await expect(button(page, "Deactivate")).toBeDisabled();
  await page.keyboard.press("Tab");
  await button(page, "Deactivate").focus();
  await expect(page.getByRole("tooltip")).toContainText(/streams/i);
});

test("scans a database for a source's schema, with a named secret, and shows why the source fails", async ({ page, server, warehouse }) => {
  await warehouse.query("create table stock (sku text primary key, units int); create table shops (id int primary key)");
  const address = new URL(warehouse.url);
  await server.graphql('mutation($value: String) { putSecret(input: {name: "db", value: $value}) { userErrors { message } } }', {
    value: decodeURIComponent(address.password) || "unused",
  });

  await page.goto("/connections/new/source/postgres-cdc");
  await button(page, "Test connection").click();
  await expect(page.getByLabel("URL", { exact: true })).toHaveAccessibleDescription(/Give a URL/);
  await page.getByLabel("URL", { exact: true }).fill(Object.assign(address, { password: "" }).href);
  await page.getByLabel("Password from a named secret").selectOption("db");
  await button(page, "Test connection").click();
  await expect(page.getByText("It can read 2 tables.")).toBeVisible();
  await button(page, "Next").click();
  await page.getByLabel("Name", { exact: true }).fill("stock");
  await button(page, "Next").click();
  await page.getByLabel("Table", { exact: true }).selectOption("public.stock");
  await expect(page.getByRole("radio", { name: "Change stream" })).toBeChecked();
  await expect(page.getByLabel("Field name").last()).toHaveValue("units");
  await expect(page.getByLabel("Primary key", { exact: true }).first()).toBeChecked();
  await checkPage(page, "connection-schema");
  await button(page, "Save").click();
  await page.getByLabel("Name", { exact: true }).fill("erp");
  await button(page, "Save").click();
  await expect(page.getByRole("region", { name: "Details" })).toContainText("public.stock");

  await warehouse.query("drop table stock");
  await button(page, "Activate").click();
  await expect(statusOf(page)).toContainText("Failed");
  await expect(page.getByRole("alert")).toContainText("stock");
  await checkPage(page, "connection-failed");
  await openTab(page, "Log");
  await expect(page.getByRole("table")).toContainText("stock");
  await server.graphql('mutation { deleteConnection(id: "erp", force: true) { userErrors { message } } }');
});
