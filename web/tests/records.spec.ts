import { checkPage, expect, sharedData, test } from "./support/fixtures";
import { importFile } from "./support/records";
import { answer, button, chooseFromMenu, customersAndWarehouse, inCountry, openTab, pick, row, streamYAML } from "./support/streams";

const write = "mutation($input: RecordInput!) { writeRecord(input: $input) { userErrors { message } } }";

test("uploads world-cities.csv, and searches and filters its records", async ({ page, server }) => {
  const count = page.getByRole("status", { name: "Count" });
  const stored = async (filter?: object) => {
    const query = "query($filter: FilterInput) { records(filter: $filter) { totalCount } }";
    return (await server.graphql<{ records: { totalCount: number } }>(query, { filter })).records.totalCount.toLocaleString("en");
  };

  await page.goto("/records");
  await expect(page.getByRole("heading", { name: "No records yet" })).toBeVisible();
  await page.getByRole("link", { name: "Import a file" }).click();
  await expect(page.getByText("Drop a file here")).toBeVisible();
  await checkPage(page, "import-start");
  await importFile(page, sharedData("world-cities.csv"), { type: "/City", key: "geonameid", name: "name" });
  const total = await stored();
  expect(total).toMatch(/^\d\d,\d{3}$/);
  await page.reload();
  await expect(page.getByRole("group", { name: "Created" })).toContainText(total);
  await checkPage(page, "import-done");

  await test.step("the list reads on as it is scrolled, and renders only what is in view", async () => {
    await page.getByRole("link", { name: "View the records" }).click();
    await expect(count).toHaveText(`${total} records`);
    await button(page, "Clear filter").click();
    await expect(async () => {
      await page.getByRole("region", { name: "Records, scrollable" }).evaluate((list) => list.scrollBy(0, 1e6));
      expect(Number(await page.getByRole("row").last().getAttribute("aria-rowindex"))).toBeGreaterThan(300);
    }).toPass({ intervals: [50] });
    expect(await page.getByRole("row").count()).toBeLessThan(50);
  });

  await test.step("the filter and the search are in the address", async () => {
    await button(page, "Filter").click();
    await pick(page.getByRole("combobox", { name: "Field" }), "city.country");
    await page.getByRole("textbox", { name: "Value" }).fill("Norway");
    await expect(count).toHaveText(`${await stored({ field: "city.country", op: "EQUALS", value: ["Norway"] })} records`);
    await checkPage(page, "records");
    await page.getByRole("searchbox").fill("tromsø");
    await expect(count).toHaveText("1 record");
    await page.reload();
    await expect(row(page, "Tromsø")).toContainText("Norway");
  });

  await test.step("a filter becomes a stream", async () => {
    await button(page, "Make a stream of it").click();
    await page.getByRole("dialog").getByLabel("Name").fill("norway");
    await button(page, "Create").click();
    await expect(page.getByRole("heading", { name: "norway" })).toBeVisible();
    await expect(page.getByRole("textbox", { name: "Value" })).toHaveValue("Norway");
  });

  await page.goto(`/records?filter=${encodeURIComponent('{"all":[{"field":"city.name","op":"MATCHES","value":["("]}]}')}`);
  await expect(page.getByRole("textbox", { name: "Value" })).toHaveAttribute("aria-invalid", "true");
  await page.goto(`/records?filter=${encodeURIComponent('{"all":[7]}')}`);
  await expect(page.getByText("The filter in this address is damaged")).toBeVisible();
  await expect(count).toHaveText(`${total} records`);
});

test("lists a file's problems, imports it with other options, and changes a key's type", async ({ page }) => {
  const text = "sku;name;price;since;maker\n007;Café <b>noir</b>;1,50;31/12/2024;m1\n008;Thé;cheap;01/02/2024;m2\nX9;Eau;0,5;;m1\n";
  await page.goto("/records/import");
  await page
    .getByLabel("File", { exact: true })
    .setInputFiles({ name: "goods.csv", mimeType: "text/csv", buffer: Buffer.from(text, "latin1") });
  await expect(page.getByText("Some letters could not be read")).toBeVisible();
  await pick(page.getByRole("combobox", { name: "Encoding" }), "windows-1252");
  await expect(page.getByRole("table", { name: "First rows" })).toContainText("Café <b>noir</b>");

  await button(page, "Import").click();
  await expect(page.getByLabel("Entity type")).toHaveAccessibleDescription(/what kind of thing/);
  await expect(page.getByRole("alert")).toContainText("identify a record");
  await page.getByLabel("Entity type").fill("Product");
  await page.getByLabel("maker is part of the key").check();
  await expect(page.getByText("This key does not tell the first rows apart")).toBeVisible();
  await page.getByLabel("maker is part of the key").uncheck();
  await page.getByLabel("sku is part of the key").check();
  await expect(page.getByText("/Product#import:007")).toBeVisible();
  await page.getByLabel("Type of price").selectOption("Number");
  await page.getByLabel("Type of since").selectOption("Date");
  await page.getByLabel("Date format of since").fill("dd/MM");
  await button(page, "Add edge").click();
  await page.getByLabel("Column", { exact: true }).selectOption("maker");
  await page.getByLabel("Edge type").fill("/MadeBy");
  await page.getByLabel("Leads to entity type").fill("/Maker");
  await button(page, "Import").click();
  await expect(page.getByLabel("Date format of since")).toHaveAccessibleDescription(/no year/);
  await checkPage(page, "import-options");

  await page.getByLabel("Date format of since").fill("dd/MM/yyyy");
  await button(page, "Import").click();
  await expect(page.getByRole("alert")).toContainText(/Nothing was stored.*leave the rows out\.$/);
  await expect(row(page, "cheap")).toContainText("3price");
  await checkPage(page, "import-problems");

  await button(page, "Change the options").click();
  await page.getByRole("radio", { name: "Skip bad rows" }).check();
  await page.getByLabel("Only check the file").check();
  await button(page, "Check").click();
  await expect(page.getByText("Nothing has been stored")).toBeVisible();
  await button(page, "Import now").click();
  await expect(page.getByRole("group", { name: "Created" })).toHaveText("Created2");
  await expect(page.getByRole("group", { name: "Skipped" })).toHaveText("Skipped1");

  await test.step("a type changes only if every value fits it", async () => {
    await page.getByRole("link", { name: "Vocabularies" }).click();
    await expect(row(page, "product")).toContainText("maker, name, price, since, sku");
    await checkPage(page, "vocabularies");
    await page.getByRole("link", { name: "product" }).click();
    await button(row(page, "product.sku"), "Change type").click();
    const dialog = page.getByRole("dialog");
    await dialog.getByLabel("Type", { exact: true }).selectOption("Integer");
    await button(dialog, "Change type").click();
    await expect(dialog.getByRole("alert").filter({ hasText: "X9" })).toBeVisible();
    await expect(dialog).toContainText('"007" becomes 7');
    await checkPage(page, "vocabulary-change-type");
    await button(dialog, "Cancel").click();
    await button(row(page, "product.since"), "Change type").click();
    await dialog.getByLabel("Type", { exact: true }).selectOption("Text");
    await button(dialog, "Change type").click();
    await expect(row(page, "product.since")).toContainText("Text");

    await button(page, "Add key").click();
    await dialog.getByLabel("Name").fill("PRICE");
    await button(dialog, "Add").click();
    await expect(dialog.getByLabel("Name")).toHaveAccessibleDescription("There is a key of this name.");
    await dialog.getByLabel("Name").fill("organic");
    await dialog.getByLabel("Type", { exact: true }).selectOption("Boolean");
    await button(dialog, "Add").click();
    await expect(row(page, "product.organic")).toContainText("Boolean");
    await checkPage(page, "vocabulary");
  });

  await row(page, "product.since").getByRole("link", { name: "View records" }).click();
  await page.getByRole("link", { name: "Café <b>noir</b>" }).click();
  await expect(row(page, "product.price")).toContainText("1.50");
  await openTab(page, "Edges");
  await row(page, "/MadeBy").getByRole("link", { name: "/Maker#import:m1" }).click();
  await expect(page.getByRole("heading", { name: "There is no such record" })).toBeVisible();
});

test("shows a record's edges, history and streams, and deletes and erases records", async ({ page, server, warehouse }) => {
  const code = "/Customer#import:2";
  await customersAndWarehouse(server, warehouse);
  await server.apply(
    streamYAML("germany", { filter: inCountry("Germany"), export: { target: "warehouse" } }) +
      streamYAML("events", { export: { target: "warehouse", mode: "event_log" } }) +
      streamYAML("france", { filter: inCountry("France"), export: { target: "warehouse" } }),
  );
  await server.graphql('mutation { startStreams(ids: ["germany", "events", "france"]) { userErrors { message } } }');
  await expect.poll(() => warehouse.count("germany")).toBe(4);
  await server.graphql(write, { input: { code: "/Customer#import:1", edges: [{ type: "/Knows", to: code }] } });
  await server.graphql(write, { input: { code, tags: ["vip"], properties: { "customer.City": "Ulm" } } });

  await page.goto(`/records/${encodeURIComponent(code)}`);
  await expect(page.getByRole("heading", { name: "Köhler" })).toBeVisible();
  await expect(row(page, "customer.City")).toContainText("Ulm");
  await checkPage(page, "record");
  await openTab(page, "Edges");
  await expect(page.getByRole("table", { name: "Incoming edges" })).toContainText("/Knows/Customer#import:1");
  await checkPage(page, "record-edges");
  await openTab(page, "History");
  const newest = page.getByRole("list", { name: "Versions" }).getByRole("listitem").first();
  await expect(newest).toContainText(/Version 2.*vip.*customer.CityStuttgartUlm$/);
  await checkPage(page, "record-history");

  await openTab(page, "Streams");
  await expect(row(page.getByRole("table", { name: "Streams that exported it" }), "germany")).toContainText("2Current");
  await checkPage(page, "record-streams");
  await button(row(page.getByRole("table", { name: "Other export streams" }), "france"), "Explain").click();
  await expect(page.getByRole("dialog")).toContainText(/Not sent.*Germany/);
  await page.keyboard.press("Escape");

  await test.step("erase, with the list of copies, and lift", async () => {
    await chooseFromMenu(page, "More options", "Erase");
    await button(page, "Erase").click();
    await expect(page.getByLabel("to confirm")).toHaveAccessibleDescription(/Type the word/);
    await checkPage(page, "record-erase");
    await page.getByLabel("to confirm").fill("erase");
    await button(page, "Erase").click();
    await expect(row(page.getByRole("table", { name: "Copies" }), "events")).toContainText("Out of reach");
    await expect.poll(() => warehouse.count("germany")).toBe(3);
    await expect(page.getByRole("table", { name: "Linked records" })).toContainText("/Customer#import:1");
    await checkPage(page, "erasures");
    await expect(server.graphql(write, { input: { code, name: "Back" } })).rejects.toThrow(/erased/);
    await button(page, "Lift").click();
    await answer(page, "Lift");
    await expect(page.getByRole("heading", { name: "No record is erased" })).toBeVisible();
    await server.graphql(write, { input: { code, name: "Back" } });
  });

  await page.goto("/records?search=Schneider");
  await page.getByLabel("Select Schneider").check();
  await button(page, "Delete 1 selected").click();
  await answer(page, "Delete");
  await expect(page.getByRole("heading", { name: "No records match" })).toBeVisible();
  await expect.poll(() => warehouse.count("germany")).toBe(2);
});

test("follows an erasure's pending deletion, and lifts the erasure only once that is done", async ({ page, server, warehouse }) => {
  await customersAndWarehouse(server, warehouse);
  await server.apply(streamYAML("germany", { filter: inCountry("Germany"), export: { target: "warehouse" } }));
  await server.graphql('mutation { startStreams(ids: ["germany"]) { userErrors { message } } }');
  await expect.poll(() => warehouse.count("germany")).toBe(4);
  await server.graphql('mutation { stopStreams(ids: ["germany"]) { userErrors { message } } }');
  await warehouse.query('create table orders (customer uuid references germany); insert into orders select "Id" from germany');
  await server.graphql('mutation { eraseRecord(id: "/Customer#import:2") { userErrors { message } } }');

  await page.goto("/records/erasures");
  await page.getByRole("link", { name: /^[0-9a-f-]{36}$/ }).click();
  const copy = row(page.getByRole("table", { name: "Copies" }), "germany");
  await expect(copy).toContainText(/Pending.*orders_customer_fkey/);
  await button(page, "Lift").click();
  await answer(page, "Lift");
  await expect(page.getByText(/cannot be lifted while a deletion is pending/)).toBeVisible();

  await warehouse.query("drop table orders");
  await expect(copy).toContainText("Deleted");
  await button(page, "Lift").click();
  await answer(page, "Lift");
  await expect(page.getByRole("heading", { name: "No record is erased" })).toBeVisible();
});
