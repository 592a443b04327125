// The build replaces each file of this folder with a bundle of what it names: see scripts/bundle-libraries.config.js.
export { defaultProvider } from "@aws-sdk/credential-provider-node";
export { Sha256 } from "@smithy/core/checksum";
export { EventStreamCodec } from "@smithy/eventstream-codec";
export { SignatureV4 } from "@smithy/signature-v4";
