# sluice records import examples/suppliers.csv --type /Supplier --key Number --name Name --column-type CreditLimit=number
# WAREHOUSE_URL=postgres://… sluice apply examples/streams.yaml
kind: target
metadata: {name: warehouse}
spec:
  connector: postgres
  properties: {url: "${WAREHOUSE_URL}"}
---
kind: stream
metadata: {name: nordic-suppliers, folder: Purchasing}
spec:
  filter:
    all:
      - {field: EntityType, op: equals, value: /Supplier}
      - {field: supplier.Country, op: in, value: [Norway, Sweden]}
  actions:
    - {type: mask, field: supplier.Account, keep_last: 4}
  export:
    target: warehouse
    name: suppliers
    mappings:
      - {source: Name, name: name}
      - {source: supplier.Account, name: account}
      - {source: supplier.CreditLimit, name: credit_limit, type: "numeric(12,2)"}
