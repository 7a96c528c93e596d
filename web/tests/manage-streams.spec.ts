import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { checkPage, expect, signInAs, test } from "./support/fixtures";
import {
  answer,
  button,
  chooseFromMenu,
  customersAndWarehouse,
  inCountry,
  openTab,
  pick,
  row,
  statusOf,
  streamYAML,
  targetYAML,
} from "./support/streams";

const toTable = (name: string, mappings: object[] = [{ source: "customer.City" }]) => ({ target: "warehouse", name, mappings });
const writeCustomer = `mutation($code: String!, $name: String, $properties: Object) {
  writeRecord(input: {code: $code, name: $name, properties: $properties}) { userErrors { message } }
}`;

test("controls a stream, edits it and manages its field mappings", async ({ page, server, warehouse }) => {
  await customersAndWarehouse(server, warehouse);
  await server.apply(streamYAML("customers", { filter: inCountry("Canada"), export: toTable("customers") }));
  const rows = () => warehouse.count("customers");
  await page.goto("/streams/customers/monitoring");

  await test.step("start, pause and stop", async () => {
    await button(page, "Pause").focus();
    await expect(button(page, "Pause")).toBeDisabled();
    await button(page, "Start").click();
    await expect.poll(rows).toBe(8);
    await button(page, "Pause").click();
    await expect(statusOf(page)).toHaveText("Paused");
    await server.graphql(writeCustomer, { code: "/Customer#import:100", properties: { "customer.Country": "Canada" } });
    await expect(page.getByRole("group", { name: "Backlog" })).toHaveText(/^Backlog1\D/);
    expect(await rows()).toBe(8);
    await button(page, "Start").click();
    await expect.poll(rows).toBe(9);

    await button(page, "Stop").click();
    await expect(page.getByRole("alertdialog")).toContainText("sends everything from the beginning");
    await checkPage(page, "stream-stop");
    await answer(page, "Stop");
    await expect(statusOf(page)).toHaveText("Stopped");
    await server.cli("stream", "start", "customers");
    await expect(statusOf(page), "another's start shows by itself").toContainText("Streaming");
  });

  await test.step("edit the configuration", async () => {
    await openTab(page, "Configuration");
    await page.getByLabel("Value").fill("USA");
    await button(page, "Save").click();
    await answer(page, "Cancel");
    expect(await rows()).toBe(9);
    await button(page, "Save").click();
    await answer(page, "Save and update");
    await expect.poll(rows).toBe(13);
    await expect(page.getByText("The stream is saved.")).toBeVisible();

    await page.getByLabel("Description").fill("Mine");
    await server.graphql(`mutation { updateStream(id: "customers", input: {description: "Theirs"}) { userErrors { message } } }`);
    await button(page, "Pause").click();
    await expect(statusOf(page)).toHaveText("Paused");
    await button(page, "Save").click();
    await expect(page.getByRole("alert"), "a save over another's is refused").toContainText(/version|since/);
    await button(page, "Start").click();
    await expect(page.getByRole("alertdialog", { name: "Start without your changes?" })).toBeVisible();
    await answer(page, "Keep editing");
    await button(page, "Discard").click();
    await expect(page.getByLabel("Description")).toHaveValue("Theirs");
    await expect(page.getByRole("alert"), "the refusal goes with the changes").toHaveCount(0);
    await expect(statusOf(page)).toHaveText("Paused");
    await button(page, "Start").click();
  });

  await test.step("edit the export target configuration", async () => {
    await openTab(page, "Export target configuration");
    await button(page, "Edit export configuration").click();
    await answer(page, "Edit");
    await button(page, "Next").click();
    await page.getByLabel("Target name").fill("clients");
    await page.getByLabel("Drop customers").check();
    await button(page, "Next").click();
    await button(page, "Save").click();
    await answer(page, "Save and update");
    await expect(button(page, "Edit export configuration")).toBeVisible();
    await expect.poll(() => warehouse.count("clients")).toBe(13);
    await expect.poll(rows).toBeUndefined();
  });

  await test.step("add, rename and remove mappings", async () => {
    const saveMappings = async () => {
      await button(page, "Save mappings").click();
      await answer(page, "Save and update");
      await expect(button(page, "Discard")).toHaveCount(0);
    };
    const columns = async () => Object.keys((await warehouse.query("select * from clients"))[0] ?? {}).slice(6);
    const names = page.getByLabel("Export field name");
    await openTab(page, "Field mappings");
    await button(page, "Add mapping").click();
    await button(page, "Save mappings").click();
    await expect(page.getByRole("combobox", { name: "Source field" })).toHaveAccessibleDescription(/Choose a source field/);
    await pick(page.getByRole("combobox", { name: "Source field" }), "customer.FirstName", "firstn");
    await expect(names.last()).toHaveValue("customer.FirstName");
    await names.last().fill("customer.City");
    await expect(names.last()).toHaveAccessibleDescription("Another field is already exported as customer.City.");
    await checkPage(page, "stream-mappings");
    await names.last().fill("First_Name");
    await saveMappings();
    await expect.poll(columns).toEqual(["customer.City", "First_Name"]);

    await page.getByLabel("Search mappings").fill("city");
    await button(page, "Remove mapping").click();
    await saveMappings();
    await names.fill("FirstName");
    await saveMappings();
    await expect.poll(columns).toEqual(["FirstName"]);
  });

  await test.step("turn it into an event log", async () => {
    await openTab(page, "Export target configuration");
    await button(page, "Edit export configuration").click();
    await answer(page, "Edit");
    await button(page, "Next").click();
    await page.getByRole("radio", { name: "Event log stream" }).check();
    await page.getByLabel("Target name").fill("events");
    await button(page, "Next").click();
    await button(page, "Save").click();
    await answer(page, "Save and update");
    await expect(button(page, "Edit export configuration")).toBeVisible();
    await expect.poll(() => warehouse.count("events")).toBe(13);
    expect(await warehouse.query(`select distinct "ChangeType" from events`)).toEqual([{ ChangeType: "Insert" }]);
  });

  await test.step("add an owner, and read the audit log", async () => {
    await server.cli("user", "create", "analyst", "--role", "steward");
    await openTab(page, "Owners");
    await button(page, "Add owner").click();
    await pick(page.getByRole("combobox", { name: "User" }), "analyst");
    await button(page, "Add").click();
    await expect(row(page, "analyst")).toBeVisible();
    await checkPage(page, "stream-owners");
    await openTab(page, "Audit log");
    await button(row(page, "Update").last(), "Details").click();
    await expect(page.getByRole("table", { name: "Changes" })).toContainText(/Canada[^]*USA/);
    await checkPage(page, "stream-audit");
  });
});

test("shows parked records as text, retries and dismisses them, and runs an export", async ({ page, server, warehouse }) => {
  const markup = `<img src=x onerror="alert(1)">`;
  await customersAndWarehouse(server, warehouse);
  await server.graphql(writeCustomer, { code: "/Customer#import:1", name: markup, properties: { "customer.Since": "soon" } });
  await server.graphql(writeCustomer, { code: "/Customer#import:2", properties: { "customer.Since": "never" } });
  await server.apply(
    targetYAML("files", "file", { url: "out", format: "csv", schedule: "weekly" }) +
      streamYAML("dated", {
        actions: [{ type: "normalize_date", field: "customer.Since" }],
        export: toTable("dated", [{ source: "customer.Since" }]),
      }) +
      streamYAML("weekly", { filter: inCountry("Brazil"), export: { target: "files" } }),
  );
  await server.cli("stream", "start", "dated", "weekly");

  await page.goto("/streams/dated");
  await button(page, "More").click();
  await expect(page.getByRole("menuitem", { name: "Reprocess" })).toBeVisible();
  await expect(page.getByRole("menuitem", { name: "Run Export" })).toHaveCount(0);
  await page.keyboard.press("Escape");
  await openTab(page, "Parked records");
  await expect(row(page, markup)).toContainText("customer.Since");
  await checkPage(page, "stream-parked");
  await button(page, "Retry all").click();
  await expect(page.getByText("Trying 2 records again.")).toBeVisible();
  await expect(page.getByText("Retrying")).toHaveCount(0);
  await page.getByRole("checkbox", { name: `Select ${markup}` }).check();
  await button(page, "Dismiss 1 selected").click();
  await answer(page, "Dismiss");
  await expect(row(page, markup)).toHaveCount(0);
  await server.graphql(writeCustomer, { code: "/Customer#import:2", properties: { "customer.Since": "2020-01-31" } });
  await expect(page.getByRole("heading", { name: "No parked records" })).toBeVisible();

  await page.goto("/streams/weekly");
  await chooseFromMenu(page, "More", "Run Export");
  await expect(row(page, "Manual")).toContainText("Done");
  await expect(page.getByText("The next scheduled file is due")).toBeVisible();
  await checkPage(page, "stream-runs");
  const folder = path.join(server.dataDir, "exports/out");
  const [file = ""] = readdirSync(folder).filter((name) => name.endsWith(".csv"));
  expect(readFileSync(path.join(folder, file), "utf8").trim().split("\n")).toHaveLength(1 + 5);
});

test("organises the list, controls several streams at once and duplicates one", async ({ page, server, warehouse }) => {
  await customersAndWarehouse(server, warehouse);
  await server.apply(
    streamYAML("brazil", {
      filter: inCountry("Brazil"),
      actions: [{ type: "mask", field: "customer.Email", keep_last: 4 }],
      export: toTable("brazil"),
    }) +
      streamYAML("canada", { filter: inCountry("Canada"), export: toTable("canada") }, { description: "For the Toronto office" }) +
      streamYAML("usa", { filter: inCountry("USA"), export: toTable("usa") }),
  );
  const names = page.getByRole("table").getByRole("link");
  const root = page.getByRole("navigation", { name: "Folder" }).getByRole("link", { name: "Root" });
  await page.goto("/streams");

  await test.step("start and stop several", async () => {
    await page.getByLabel("Select all").check();
    await button(page, "Start").click();
    await expect(row(page, "usa")).toContainText(/Streaming.*13/);
    await page.getByLabel("Select canada").uncheck();
    await button(page, "Stop").click();
    await answer(page, "Stop");
    await expect(row(page, "Stopped")).toHaveCount(2);
    await page.getByLabel("Select all").check();
    await page.getByLabel("Select all").uncheck();
    await server.cli("stream", "pause", "canada");
    await server.graphql(writeCustomer, { code: "/Customer#import:100", properties: { "customer.Country": "Canada" } });
    await expect(row(page, "canada")).toContainText("Paused");
    await expect(row(page, "canada").getByRole("cell", { name: "1", exact: true }), "its backlog").toBeVisible();
  });

  await test.step("drag into a folder and out again", async () => {
    await chooseFromMenu(page, "Create", "Add folder");
    await page.getByLabel("Folder name").fill("Finance");
    await button(page, "Save").click();
    await expect(names).toHaveText(["Finance", "brazil", "canada", "usa"]);
    await checkPage(page, "streams");
    await row(page, "usa").dragTo(row(page, "Finance"));
    await expect(names).toHaveText(["Finance", "brazil", "canada"]);
    await row(page, "Finance").click();
    await expect(names).toHaveText(["usa"]);
    await checkPage(page, "streams-folder");
    await row(page, "usa").dragTo(root);
    await expect(page.getByText("This folder is empty")).toBeVisible();
    await root.click();
  });

  await test.step("do the same by keyboard", async () => {
    await button(page, "Drag canada").press("Enter");
    await expect(row(page, "Finance")).toBeFocused();
    await page.keyboard.press("Enter");
    await expect(names).toHaveText(["Finance", "brazil", "usa"]);
    await page.keyboard.press("/");
    await page.keyboard.type("toronto");
    await expect(row(page, "canada")).toContainText("in Finance");
    await page.getByLabel("Search streams").clear();
    await names.getByText("Finance").press("Enter");
    await expect(root).toBeVisible();
    await button(page, "Drag canada").press("Enter");
    await expect(root).toBeFocused();
    await page.keyboard.press("Enter");
    await expect(page.getByText("This folder is empty")).toBeVisible();
  });

  await test.step("name a new folder on the stream, and clear it", async () => {
    const parents = page.getByRole("navigation", { name: "Parent pages" }).getByRole("link");
    await page.goto("/streams/usa");
    for (const folder of ["Sales", ""]) {
      await page.getByRole("combobox", { name: "Folder" }).fill(folder);
      await page.keyboard.press("Tab");
      await button(page, "Save").click();
      await expect(parents).toHaveText(["Streams", folder].filter(Boolean));
      await expect(button(page, "Discard")).toHaveCount(0);
    }
    await parents.click();
  });

  await test.step("duplicate, once the feature is on, and delete the copy", async () => {
    await button(page, "Actions for brazil").click();
    await expect(page.getByRole("menuitem", { name: "Duplicate" })).toBeDisabled();
    await checkPage(page, "streams-menu");
    await page.keyboard.press("Escape");
    await page.getByRole("link", { name: "Administration" }).click();
    await openTab(page, "Feature flags");
    await page.getByRole("switch", { name: "Duplicate Actions" }).click();
    await page.getByRole("link", { name: "Streams", exact: true }).click();
    await chooseFromMenu(page, "Actions for brazil", "Duplicate");
    await expect(page.getByLabel("Name", { exact: true })).toHaveValue("brazil_duplicate");
    await expect(page.getByRole("region", { name: "Conditions" })).toContainText("customer.Country equals Brazil");
    await page.getByText("View action details").click();
    await expect(page.getByText("Keep last")).toBeVisible();
    await checkPage(page, "stream-duplicate");
    await button(page, "Duplicate").click();
    await expect(statusOf(page)).toHaveText(/New.*No export target/);
    await expect(page.getByLabel("Keep last")).toHaveValue("4");
    await chooseFromMenu(page, "More", "Delete");
    await answer(page, "Delete");
    await expect(names).toHaveText(["Finance", "Sales", "brazil", "canada", "usa"]);
  });

  await test.step("a steward is told which streams are not theirs", async () => {
    await signInAs(page, await server.userToken("analyst", "steward"));
    await server.cli("stream", "owners", "usa", "--add", "analyst");
    await page.goto("/streams");
    await page.getByLabel("Select all").check();
    await button(page, "Start").click();
    await expect(page.getByRole("alertdialog", { name: "1 of 3 streams started" })).toContainText(/brazil.*canada/);
    await checkPage(page, "streams-bulk-result");
    await answer(page, "OK");
    await expect(row(page, "usa")).toContainText("Streaming");
  });

  await test.step("a viewer sees why nothing can be changed", async () => {
    await signInAs(page, await server.userToken("auditor", "viewer"));
    await page.goto("/streams/brazil");
    await page.mouse.move(0, 0);
    await button(page, "Start").hover();
    await expect(page.getByRole("tooltip")).toContainText(/Streams/);
    await expect(page.getByLabel("Value")).toBeDisabled();
    await expect(page.getByText("Read only")).toBeVisible();
    await checkPage(page, "stream-viewer");
    await openTab(page, "Data");
    await expect(page.getByRole("heading", { name: "You may not see this" })).toBeVisible();
    await openTab(page, "Stream log");
    await expect(page.getByText("Nothing is logged yet")).toBeVisible();
    await openTab(page, "Verification");
    await expect(button(page, "Verify now")).toBeDisabled();
    await openTab(page, "History");
    await expect(page.getByRole("heading", { name: "Version 1" })).toBeVisible();
    await chooseFromMenu(page, "More", "Explain a record");
    await page.getByRole("combobox", { name: "Record" }).fill("/Customer#import:1");
    await expect(page.getByRole("region", { name: "Filter" })).toContainText("It is hidden");
    await expect(page.getByRole("dialog")).not.toContainText("embraer");
    await checkPage(page, "explain-viewer");
  });
});
