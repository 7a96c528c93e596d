package server_test

import "github.com/sluice/sluice/internal/access"

// rule says who may use a field. A root field needs at least one.
type rule struct {
	// operation has one root field, which the rule is for. STREAM_, DATA_ (an append stream), CONNECTION_, PIPELINE_, SECRET_, TARGET_, FOLDER_, TERM_, USER_, ROLE_,
	// KEY_ and RECORD_ in it stand for the names of new things, and NEW_ for a name that is free. The stream
	// "running" has exported the record /Customer#crm:1 to the target "warehouse".
	operation string
	// needs are the least levels that allow it.
	needs needs
	// owned is the claim under which a caller below accountable must also own the new thing.
	owned access.Claim
	// withholds, unless "", is a text that shows the caller was allowed: a refusal leaves it out, and need not be an error.
	withholds string
}

type needs = access.Levels

const (
	informed    = access.Informed
	consulted   = access.Consulted
	accountable = access.Accountable

	refusal = " userErrors { code message } "
)

var (
	anyone       = needs{}
	readRecords  = needs{access.Records: informed}
	writeRecords = needs{access.Records: consulted}
	readStreams  = needs{access.Streams: informed}
	editStreams  = needs{access.Streams: consulted}
	readTargets  = needs{access.Targets: informed}
	editTargets  = needs{access.Targets: consulted}
	inspect      = needs{access.Administration: informed}
	administer   = needs{access.Administration: accountable}

	readStreamsAndRecords = needs{access.Streams: informed, access.Records: informed}
	readStreamsAndTargets = needs{access.Streams: informed, access.Targets: informed}
	moveTargets           = needs{access.Targets: consulted, access.Records: informed}
	editStreamsContent    = needs{access.Streams: consulted, access.Records: informed}
)

func mutation(field string) string { return "mutation { " + field + " {" + refusal + "} }" }

func applying(document string) string {
	return mutation(`apply(input: {files: [{name: "f", content: "` + document + `"}]})`)
}

const fileTarget = `connector: "file", properties: [{name: "url", value: "NEW_"}]`

const oneField = `schema: {fields: [{name: "n", type: "int"}]}`

var rules = []rule{
	{operation: `{ version }`, needs: anyone},
	{operation: `{ connectors { name } }`, needs: anyone},
	{operation: `{ features { name } }`, needs: anyone},
	{operation: mutation(`setFeature(name: "duplicate-actions", enabled: true)`), needs: administer},

	// Records and vocabularies.
	{operation: `{ record(id: "RECORD_") { properties { value } history { nodes { name } } incomingEdges { nodes { from } } } }`, needs: readRecords},
	{operation: `{ record(id: "/Customer#crm:1") { streams { stream { name } } } }`, needs: readStreamsAndRecords},
	{operation: `{ records(filter: {field: "customer.email", op: EXISTS}) { totalCount nodes { name } } }`, needs: readRecords},
	{operation: `{ recordImport(id: "NEW_") { id } }`, needs: readRecords},
	{operation: `{ vocabularies { name } }`, needs: readRecords},
	{operation: `{ fields { name } }`, needs: readRecords},
	{operation: `{ relatedFields { name } }`, needs: readRecords},
	{operation: `{ fields { streams { name } } }`, needs: readStreamsAndRecords},
	{operation: mutation(`writeRecord(input: {code: "RECORD_", name: "x"})`), needs: writeRecords},
	{operation: mutation(`writeRecords(input: [{code: "RECORD_", name: "x"}])`), needs: writeRecords},
	{operation: mutation(`deleteRecord(id: "RECORD_")`), needs: writeRecords},
	{operation: mutation(`deleteRecords(ids: ["RECORD_"])`), needs: writeRecords},
	{operation: `mutation($file: Upload!) { importRecords(file: $file, input: {entityType: "/Thing", key: ["id"], dryRun: true}) {` + refusal + `} }`, needs: writeRecords},
	{operation: mutation(`declareKeys(input: [{name: "spare.NEW_", type: TEXT}])`), needs: writeRecords},
	{operation: mutation(`declareKeys(input: [{name: "KEY_", type: INTEGER}])`), needs: needs{access.Records: accountable}},

	// Terms.
	{operation: `{ term(id: "TERM_") { filter streams { name } owners { name } auditLog { nodes { after } } } }`, needs: readStreams},
	{operation: `{ terms { nodes { name inbound { name } outbound { name } } } }`, needs: readStreams},
	{operation: `{ records(filter: {term: "named"}) { totalCount } }`, needs: readStreamsAndRecords},
	{operation: `{ planTerm(id: "TERM_", input: {description: "x"}) { plans { name } } }`, needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`createTerm(input: {name: "NEW_", filter: {term: "named"}})`), needs: editStreamsContent},
	{operation: mutation(`updateTerm(id: "TERM_", input: {name: "NEW_"})`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`updateTerm(id: "TERM_", input: {filter: {term: "named"}})`), needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`deleteTerm(id: "TERM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`addOwner(kind: TERM, id: "TERM_", user: "USER_")`), needs: editStreams, owned: access.Streams},

	// Streams and folders.
	{operation: `{ stream(id: "STREAM_") { name owners { name } auditLog { nodes { after } } } }`, needs: readStreams},
	{operation: `{ stream(id: "running") { backlog warnings log { nodes { message } } parkedRecords { nodes { reason } } exportRuns { nodes { id } } export { target { name health } } } }`, needs: readStreams},
	{operation: `{ streams { totalCount nodes { name } } }`, needs: readStreams},
	{operation: `{ streamList { totalCount nodes { ... on Folder { owners { name } } } } }`, needs: readStreams},
	{operation: `{ folders { name owners { name } } }`, needs: readStreams},
	{operation: mutation(`awaitStream(id: "STREAM_")`), needs: readStreams},
	{operation: mutation(`createStream(input: {name: "NEW_"})`), needs: editStreams},
	{operation: mutation(`createStream(input: {name: "NEW_", export: {target: "warehouse", mappings: [{source: "customer.email"}]}})`), needs: editStreamsContent},
	{operation: mutation(`duplicateStream(id: "STREAM_")`), needs: editStreams},
	{operation: mutation(`updateStream(id: "STREAM_", input: {description: "x", export: {target: "warehouse"}})`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`updateStream(id: "STREAM_", input: {filter: {field: "Name", op: EXISTS}})`), needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`updateStream(id: "STREAM_", input: {actions: [{type: MASK, field: "Name"}]})`), needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`updateStream(id: "STREAM_", input: {export: {target: "warehouse", autoSelect: true}})`), needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`deleteStream(id: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`startStream(id: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`pauseStream(id: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`stopStream(id: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`reprocessStream(id: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`startStreams(ids: ["STREAM_"])`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`stopStreams(ids: ["STREAM_"])`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`runStreamAction(id: "STREAM_", action: "run-export")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`retryParkedRecords(stream: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`dismissParkedRecords(stream: "STREAM_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`verifyStream(id: "STREAM_", repair: true)`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`scheduleVerification(id: "STREAM_", input: {schedule: "daily"})`), needs: editStreams, owned: access.Streams},
	{operation: `{ verification(id: "1") { findings { recordId } } }`, needs: readStreams},
	{operation: `{ stream(id: "running") { unverifiableReason lastVerification { id } verifications { nodes { id } } verifySchedule { repair } } }`, needs: readStreams},
	{operation: mutation(`createFolder(name: "NEW_")`), needs: editStreams},
	{operation: mutation(`renameFolder(id: "FOLDER_", name: "NEW_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`deleteFolder(id: "FOLDER_")`), needs: editStreams, owned: access.Streams},

	// Append and change streams, connections and lineage.
	{operation: `{ stream(id: "events") { schema { primaryKey } inbound { name state } outbound { perSecond } } }`, needs: readStreams},
	{operation: mutation(`createStream(input: {name: "NEW_", ` + oneField + `})`), needs: editStreams},
	{operation: mutation(`cloneStream(id: "DATA_")`), needs: editStreams},
	{operation: mutation(`clearStream(id: "DATA_")`), needs: editStreams, owned: access.Streams},
	{operation: `subscription { streamPreview(id: "events", count: 1, timeoutSeconds: 0.01) { records { json } } }`, needs: readStreamsAndRecords},
	{operation: `{ lineage { nodes { name state perSecond } } }`, needs: readStreams},
	{operation: `{ connectionKinds { name } }`, needs: readStreams},
	{operation: `{ connections { nodes { state monitoring { backlog } streams { stream { name } } } } }`, needs: readStreams},
	{operation: `{ connection(id: "CONNECTION_") { properties { value } owners { name } log { nodes { message } } auditLog { nodes { after } } } }`, needs: readStreams},
	{operation: `{ connection(id: "hook") { properties { value } auditLog { nodes { after } } } }`, needs: readStreamsAndTargets, withholds: "127.0.0.1"},
	{operation: mutation(`createConnection(input: {name: "NEW_", connector: "rest", ` + oneField + `})`), needs: editStreams},
	{operation: mutation(`createConnection(input: {name: "NEW_", connector: "rest", stream: "DATA_"})`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`createConnection(input: {name: "NEW_", target: "warehouse", stream: "events", properties: [{name: "table", value: "NEW_"}]})`), needs: editStreamsContent},
	{operation: mutation(`createConnection(input: {name: "NEW_", stream: "events", ` + fileTarget + `})`), needs: needs{access.Streams: consulted, access.Records: informed, access.Targets: consulted}},
	{
		operation: mutation(`createConnection(input: {name: "NEW_", stream: "events", connector: "records", properties: [{name: "entity_type", value: "NEW_"}, {name: "key", value: "n"}]})`),
		needs:     needs{access.Streams: consulted, access.Records: consulted},
	},
	{operation: mutation(`updateConnection(id: "CONNECTION_", input: {description: "x"})`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`deleteConnection(id: "CONNECTION_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`activateConnection(id: "CONNECTION_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`deactivateConnection(id: "CONNECTION_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`awaitConnection(id: "CONNECTION_")`), needs: readStreams},
	{operation: mutation(`runConnectionExport(id: "CONNECTION_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`retryFlowRecords(kind: CONNECTION, id: "CONNECTION_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`dismissFlowRecords(kind: CONNECTION, id: "CONNECTION_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`scanSource(input: {connector: "postgres-cdc"})`), needs: needs{access.Streams: consulted, access.Targets: consulted}},
	{operation: `{ secrets { name } }`, needs: readTargets},
	{operation: mutation(`putSecret(input: {name: "SECRET_", value: "other"})`), needs: editTargets, owned: access.Targets},
	{operation: mutation(`deleteSecret(id: "SECRET_")`), needs: editTargets, owned: access.Targets},

	// Pipelines.
	{operation: `{ pipelines { nodes { sql state lateRows monitoring { backlog } inputs { name } output { name } } } }`, needs: readStreams},
	{operation: `{ pipeline(id: "PIPELINE_") { owners { name } log { nodes { message } } auditLog { nodes { after } } } }`, needs: readStreams},
	{operation: `{ pipeline(id: "casting") { parkedRecords { nodes { reason payload } } log { nodes { message } } } }`, needs: readStreamsAndRecords, withholds: "a@example.com"},
	{operation: `{ checkPipeline(sql: "SELECT * FROM events") { schema { fields { name } } } }`, needs: readStreams},
	{operation: `subscription { pipelinePreview(sql: "SELECT * FROM events", timeoutSeconds: 0.01) { records { json } } }`, needs: readStreamsAndRecords},
	{operation: mutation(`createPipeline(input: {name: "NEW_", sql: "INSERT INTO NEW_ SELECT * FROM events", createOutput: true})`), needs: editStreamsContent},
	{operation: mutation(`createPipeline(input: {name: "NEW_", sql: "INSERT INTO DATA_ SELECT * FROM events"})`), needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`updatePipeline(id: "PIPELINE_", input: {description: "x"})`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`updatePipeline(id: "PIPELINE_", input: {sql: "INSERT INTO PIPELINE_ SELECT n + 1 FROM events"})`), needs: editStreamsContent, owned: access.Streams},
	{operation: mutation(`deletePipeline(id: "PIPELINE_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`activatePipeline(id: "PIPELINE_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`deactivatePipeline(id: "PIPELINE_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`awaitPipeline(id: "PIPELINE_")`), needs: readStreams},
	{operation: mutation(`retryFlowRecords(kind: PIPELINE, id: "PIPELINE_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`dismissFlowRecords(kind: PIPELINE, id: "PIPELINE_")`), needs: editStreams, owned: access.Streams},

	// Targets.
	{operation: `{ target(id: "TARGET_") { location properties { value } owners { name } healthChecks { nodes { passed } } auditLog { nodes { after } } } }`, needs: readTargets},
	{operation: `{ target(id: "warehouse") { streams { name } } }`, needs: readStreamsAndTargets},
	{operation: `{ targets { nodes { location } } }`, needs: readTargets},
	{operation: mutation(`createTarget(input: {name: "NEW_", ` + fileTarget + `})`), needs: editTargets},
	{operation: mutation(`testTarget(input: {` + fileTarget + `})`), needs: editTargets},
	{operation: mutation(`testTarget(input: {target: "TARGET_", ` + fileTarget + `})`), needs: editTargets, owned: access.Targets},
	{operation: mutation(`updateTarget(id: "TARGET_", input: {description: "x"})`), needs: editTargets, owned: access.Targets},
	{operation: mutation(`checkTarget(id: "TARGET_")`), needs: editTargets, owned: access.Targets},
	{operation: mutation(`deleteTarget(id: "TARGET_")`), needs: editTargets, owned: access.Targets},

	// Record values and target settings, reached through something else.
	{operation: `{ stream(id: "running") { data { nodes { values } } } }`, needs: readStreamsAndRecords},
	{operation: `{ stream(id: "running") { unmappedKeys } }`, needs: readStreamsAndRecords},
	{operation: `{ stream(id: "running") { log { nodes { record { properties { value } } } } } }`, needs: readStreamsAndRecords},
	{operation: `{ stream(id: "parking") { parkedRecords { nodes { record { properties { value } } } } } }`, needs: readStreamsAndRecords},
	{operation: `{ stream(id: "parking") { parkedRecords { nodes { reason } } } }`, needs: readStreamsAndRecords, withholds: "integer"},
	{operation: `{ stream(id: "parking") { log { nodes { message } } } }`, needs: readStreamsAndRecords, withholds: "integer"},
	{operation: `{ stream(id: "running") { export { target { location } } } }`, needs: readStreamsAndTargets},
	{operation: `{ stream(id: "running") { export { target { properties { value } } } } }`, needs: readStreamsAndTargets},
	{operation: `{ stream(id: "running") { export { target { secrets } } } }`, needs: readStreamsAndTargets},
	{operation: `{ stream(id: "running") { export { target { owners { name } } } } }`, needs: readStreamsAndTargets},
	{operation: `{ stream(id: "running") { export { target { healthChecks { nodes { message } } } } } }`, needs: readStreamsAndTargets},
	{operation: `{ stream(id: "running") { export { target { auditLog { nodes { after } } } } } }`, needs: readStreamsAndTargets},
	{operation: `{ auditLog(where: {resource: "warehouse"}) { nodes { after } } }`, needs: needs{access.Administration: informed, access.Targets: informed}, withholds: "postgres"},

	// Subscriptions, by their first event.
	{operation: `subscription { streamMonitoring(id: "STREAM_") { __typename } }`, needs: readStreams},
	{operation: `subscription { streamChanges { __typename } }`, needs: readStreams},
	{operation: `subscription { exportRuns(stream: "STREAM_") { id } }`, needs: readStreams},
	{operation: `subscription { streamLog(id: "STREAM_") { lines { message } } }`, needs: readStreams},
	{operation: `subscription { streamLog(id: "running", last: 10) { lines { record { properties { value } } } } }`, needs: readStreamsAndRecords},
	{operation: `subscription { streamLog(id: "parking", last: 10) { lines { message } } }`, needs: readStreamsAndRecords, withholds: "integer"},
	{operation: `subscription { targetHealth(id: "TARGET_") { location } }`, needs: readTargets},
	{operation: `subscription { targetHealth(id: "warehouse") { streams { name } } }`, needs: readStreamsAndTargets},

	// Monitoring.
	{operation: `{ stream(id: "STREAM_") { monitoring { backlog } activity { start } } }`, needs: readStreams},
	{operation: `subscription { streamMonitoring(id: "STREAM_") { backlog } }`, needs: readStreams},
	{operation: `subscription { streamLog(id: "STREAM_") { missed } }`, needs: readStreams},
	{operation: `subscription { streamLog(id: "parking", last: 5) { lines { message } } }`, needs: readStreamsAndRecords, withholds: "integer"},
	{operation: `subscription { streamLog(id: "running", last: 1) { lines { record { properties { value } } } } }`, needs: readStreamsAndRecords},
	{operation: `subscription { streamChanges { name stream { name } } }`, needs: readStreams},
	{operation: `subscription { exportRuns(stream: "STREAM_") { id } }`, needs: readStreams},
	{operation: `subscription { targetHealth { health } }`, needs: readTargets},
	{operation: `subscription { targetHealth(id: "TARGET_") { location } }`, needs: readTargets},

	// Plans, explanations, history and erasure.
	{operation: `{ planUpdate(id: "STREAM_", input: {description: "x"}) { plans { name } } }`, needs: editStreamsContent, owned: access.Streams},
	{operation: `{ planRestore(id: "STREAM_", version: 1) { plans { name } } }`, needs: editStreamsContent, owned: access.Streams},
	{operation: `{ plan(input: {files: [{name: "f", content: "{kind: stream, metadata: {name: NEW_}, spec: {}}"}]}) { plans { name } } }`, needs: editStreamsContent},
	{operation: `{ explain(stream: "running", record: "/Customer#crm:1") { delivery } }`, needs: readStreams},
	{operation: `{ explain(stream: "running", record: "/Customer#crm:1") { row { value } } }`, needs: readStreamsAndRecords, withholds: "crm:1"},
	{operation: `{ stream(id: "STREAM_") { definitions { nodes { yaml } } definitionDiff(from: 1) } }`, needs: readStreams},
	{operation: mutation(`restoreStream(id: "STREAM_", version: 1)`), needs: editStreams, owned: access.Streams},
	{operation: `{ erasures { nodes { recordId } } }`, needs: readRecords},
	{operation: `{ erasureReport(id: "/Customer#crm:1") { versions } }`, needs: readRecords},
	{operation: mutation(`eraseRecord(id: "RECORD_")`), needs: needs{access.Records: accountable}},
	{operation: mutation(`liftErasure(id: "RECORD_")`), needs: needs{access.Records: accountable}},
	{operation: `mutation($file: Upload!) { previewImport(file: $file) {` + refusal + `} }`, needs: writeRecords},

	// Manifests.
	{operation: `{ manifest(kinds: ["stream"]) }`, needs: readStreams},
	{operation: `{ manifest(kinds: ["target"]) }`, needs: readTargets},
	{operation: `{ manifest(kinds: ["vocabulary"]) }`, needs: readRecords},
	{operation: `{ manifest(name: "warehouse") }`, needs: readTargets, withholds: "postgres"},
	{operation: applying(`{kind: stream, metadata: {name: NEW_}, spec: {}}`), needs: editStreams},
	{operation: applying(`{kind: stream, metadata: {name: STREAM_, description: x}, spec: {}}`), needs: editStreams, owned: access.Streams},
	{operation: applying(`{kind: target, metadata: {name: TARGET_}, spec: {connector: file, properties: {url: NEW_}}}`), needs: moveTargets, owned: access.Targets},
	{operation: applying(`{kind: vocabulary, metadata: {name: NEW_}, spec: {keys: {size: integer}}}`), needs: writeRecords},

	// Users, roles, tokens and owners.
	{operation: `{ me { name roles { name } levels { streams } } }`, needs: anyone},
	{operation: `{ tokens { name } }`, needs: anyone},
	{operation: mutation(`createToken(input: {name: "NEW_"})`), needs: anyone},
	{operation: mutation(`revokeToken(id: "NEW_")`), needs: anyone},
	{operation: `{ user(id: "USER_") { email } }`, needs: inspect},
	{operation: `{ users { nodes { email } } }`, needs: inspect},
	{operation: `{ roles { name } }`, needs: inspect},
	{operation: `{ tokens(user: "USER_") { name } }`, needs: inspect},
	{operation: `{ auditLog { nodes { action } } }`, needs: inspect},
	{operation: mutation(`createUser(input: {name: "NEW_"})`), needs: administer},
	{operation: mutation(`updateUser(id: "USER_", input: {roles: ["administrator"]})`), needs: administer},
	{operation: mutation(`createRole(input: {name: "NEW_"})`), needs: administer},
	{operation: mutation(`updateRole(id: "ROLE_", input: {levels: {records: ACCOUNTABLE}})`), needs: administer},
	{operation: mutation(`deleteRole(id: "ROLE_")`), needs: administer},
	{operation: mutation(`createToken(input: {name: "NEW_", user: "USER_"})`), needs: administer},
	{operation: mutation(`revokeToken(id: "test", user: "USER_")`), needs: administer},
	{operation: mutation(`addOwner(kind: STREAM, id: "STREAM_", user: "USER_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`addOwner(kind: FOLDER, id: "FOLDER_", user: "USER_")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`addOwner(kind: TARGET, id: "TARGET_", user: "USER_")`), needs: editTargets, owned: access.Targets},
	{operation: mutation(`removeOwner(kind: STREAM, id: "STREAM_", user: "admin")`), needs: editStreams, owned: access.Streams},
	{operation: mutation(`removeOwner(kind: TARGET, id: "TARGET_", user: "admin")`), needs: editTargets, owned: access.Targets},
	{operation: `{ stream(id: "STREAM_") { canChange { allowed reason } } }`, needs: editStreams, owned: access.Streams, withholds: `"allowed":true`},
	{operation: `{ target(id: "TARGET_") { canChange { allowed reason } } }`, needs: editTargets, owned: access.Targets, withholds: `"allowed":true`},
}
