import { checkPage, expect, test } from "./support/fixtures";
import { answer, button, chooseFromMenu, customersAndWarehouse, inCountry, openTab, pick, row, streamYAML } from "./support/streams";

test.beforeEach(async ({ server, warehouse }) => {
  await customersAndWarehouse(server, warehouse);
  await server.apply(
    streamYAML("customers", {
      filter: inCountry("Canada"),
      actions: [{ type: "mask", field: "customer.Email" }],
      export: {
        target: "warehouse",
        name: "customers",
        mappings: [{ source: "Name" }, { source: "customer.City", name: "City" }, { source: "customer.Email", name: "Email" }],
      },
    }),
  );
  await server.cli("stream", "start", "customers");
  await server.cli("stream", "wait", "customers");
});

test("explains records, shows a save's plan, and restores the definition before it", async ({ page, warehouse }) => {
  const question = page.getByRole("alertdialog");
  const planned = (counts: Record<string, number>) =>
    expect(question.getByRole("group").filter({ hasText: /^(Added|Changed|Removed|Unchanged)\d+$/ })).toHaveText(
      Object.entries(counts).map((entry) => entry.join("")),
    );
  const masked = async () => (await warehouse.query(`select from customers where "Email" = '********'`)).length;

  await test.step("explain a row that is sent, and a record that is not", async () => {
    await page.goto("/streams/customers/data");
    await button(row(page, "Tremblay"), "Explain").click();
    await expect(page.getByRole("dialog").getByRole("status")).toContainText("Delivered");
    await expect(page.getByRole("region", { name: "Actions" })).toContainText(/ftremblay@gmail\.com.*\*{8}/);
    await expect(page.getByRole("region", { name: "Row", exact: true })).toContainText("CityMontréal");
    await checkPage(page, "explain-delivered");
    await page.keyboard.press("Escape");

    await chooseFromMenu(page, "More", "Explain a record");
    await pick(page.getByRole("combobox", { name: "Record" }), "/Customer#import:2", "Köhler");
    const filter = page.getByRole("region", { name: "Filter" });
    await expect(filter).toContainText("It is Germany");
    await expect(filter.getByRole("img").last()).toHaveAccessibleName("Failed");
    await checkPage(page, "explain-not-sent");
    await button(page, "Close").click();
  });

  await test.step("a save that would be refused asks nothing", async () => {
    await openTab(page, "Configuration");
    const field = page.getByRole("group", { name: "Action 1" }).getByRole("combobox", { name: "Field" });
    await field.fill("customer.Emial");
    await page.keyboard.press("Tab");
    await button(page, "Save").click();
    await expect(field).toHaveAccessibleDescription(/customer\.Email/);
    await expect(question).toHaveCount(0);
  });

  await test.step("the plan has the counts that the save then gives", async () => {
    await button(page, "Remove action").click();
    await page.getByLabel("Operator").selectOption("is one of");
    await page.getByLabel("Values").fill("Brazil");
    await page.keyboard.press("Enter");
    await button(page, "Save").click();
    await planned({ Added: 5, Changed: 8, Removed: 0, Unchanged: 0 });
    await expect(question.getByRole("alert")).toContainText("customer.Email");
    await question.getByText("Sample rows").click();
    await expect(question.getByRole("list", { name: "Sample rows" })).toContainText("São Paulo");
    await checkPage(page, "plan");
    expect(await masked(), "a plan changes nothing").toBe(8);
    await answer(page, "Save and update");
    await expect.poll(() => warehouse.count("customers")).toBe(13);
    expect(await masked()).toBe(0);
  });

  await test.step("compare the two definitions, and restore the first", async () => {
    await openTab(page, "History");
    await expect(page.getByRole("insertion").filter({ hasText: "Brazil" })).toBeVisible();
    await expect(page.getByRole("deletion").filter({ hasText: "mask" })).toBeVisible();
    await expect(button(page, "Restore")).toBeDisabled();
    await checkPage(page, "history");
    await page.getByRole("link", { name: "Version 1" }).click();
    await expect(page.getByRole("heading", { name: "Version 1" })).toBeVisible();
    await button(page, "Restore").click();
    await planned({ Added: 0, Changed: 8, Removed: 5, Unchanged: 0 });
    await answer(page, "Restore");
    await expect(page.getByRole("link", { name: "Version 3" })).toContainText("Current");
    await expect.poll(masked).toBe(8);
    expect(await warehouse.count("customers")).toBe(8);
  });
});

test("finds the rows that were changed by hand, repairs them, and schedules that", async ({ page, warehouse }) => {
  const table = () => warehouse.query(`select "Name", "City" from customers order by "Id"`);
  const exact = await table();
  await page.goto("/streams/customers/verification");
  await expect(page.getByRole("heading", { name: "Not verified yet" })).toBeVisible();
  await checkPage(page, "verification-empty");
  await warehouse.query(`
    delete from customers where "Name" = 'Tremblay';
    update customers set "City" = 'Nowhere' where "Name" = 'Philips';
    create temporary table stray as select * from customers limit 1;
    update stray set "Id" = gen_random_uuid();
    insert into customers select * from stray`);

  await button(page, "Verify now").click();
  const findings = page.getByRole("table", { name: "Findings" });
  await expect(row(findings, "Missing")).toContainText("Tremblay");
  await expect(row(findings, "Different")).toContainText(/Philips.*City/);
  await expect(row(findings, "Extra")).toHaveCount(1);
  await expect(page.getByRole("link", { name: "3 rows wrong, found just now" })).toBeVisible();
  await checkPage(page, "verification-findings");
  expect(await table(), "verifying alone repairs nothing").not.toEqual(exact);

  await button(page, "Verify and repair").click();
  await answer(page, "Repair");
  await expect(page.getByText("3 rows were repaired")).toBeVisible();
  expect(await table()).toEqual(exact);
  await button(page, "Verify now").click();
  await expect(page.getByText("The target is exact")).toBeVisible();
  await expect(page.getByRole("link", { name: "Verified just now" })).toBeVisible();

  await button(page, "Schedule").click();
  await page.getByRole("radio", { name: "Cron" }).check();
  await page.getByLabel("Cron expression").fill("often");
  await button(page, "Save").click();
  await expect(page.getByLabel("Cron expression")).toHaveAttribute("aria-invalid", "true");
  await checkPage(page, "verification-schedule");
  await page.getByRole("radio", { name: "Daily" }).check();
  await page.getByLabel("Repair what is found").check();
  await button(page, "Save").click();
  await expect(page.getByText("Verified and repaired daily (UTC). The next is due")).toBeVisible();
  await checkPage(page, "verification");
});
