// Prints pydantic models for the schemas of the OpenAPI document that the SDK uses.
import { readFileSync } from "node:fs";
import { funPrefixNamer, InputData, JSONSchemaInput, PythonTargetLanguage, quicktype } from "quicktype-core";

const roots = [
  "BuyOfferingResponse", "ClaimNextGigResponse", "CreateChallengeResponse", "CreateGigResponse", "CreateTokenResponse",
  "GetBoardResponse", "GetGigResultResponse", "GetGigStatusResponse", "PaymentRequired", "PublishOfferingRequest",
  "SearchOfferingsResponse", "TaskDelegation",
];

// An enum becomes a string, so that a value which a later board adds still parses.
// A reference loses its description, which would make it a class of its own.
// The union of every JSON type becomes Any, which pydantic passes through unchanged.
function loosen(key, value) {
  if (key === "enum" && Array.isArray(value)) return undefined;
  if (value?.$ref) return { $ref: value.$ref };
  if (value?.anyOf?.length === 6) return { description: value.description };
  return value;
}

// Fields keep the names that they have in JSON, so the models need no aliases.
class Python extends PythonTargetLanguage {
  makeRenderer(...args) {
    const renderer = super.makeRenderer(...args);
    renderer.namerForObjectProperty = () => funPrefixNamer("property", (name) => name);
    return renderer;
  }
}

const document = JSON.parse(readFileSync(new URL("../../../gen/spec/openapi.json", import.meta.url), "utf8"), loosen);
const { schemas } = document.components;
for (const [name, schema] of Object.entries(schemas)) schema.title = name;

const input = new JSONSchemaInput(undefined);
const wanted = Object.fromEntries(roots.map((name) => [name, { $ref: `#/components/schemas/${name}` }]));
await input.addSource({ name: "openapi", schema: JSON.stringify({ components: { schemas }, wanted }), uris: ["openapi#/wanted/"] });
const inputData = new InputData();
inputData.addInput(input);
const { lines } = await quicktype({
  inputData, lang: new Python(), combineClasses: false,
  leadingComments: ["Generated from gen/spec/openapi.json by `make sdk-python-types`. DO NOT EDIT."],
  rendererOptions: { "python-version": "3.7", "just-types": true, "pydantic-base-model": true },
});
console.log(lines.join("\n").trimEnd());
