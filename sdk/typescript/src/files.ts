import { createHash } from "node:crypto";
import type { Call, Connection } from "./connection.js";
import { AutomataError, required, type Schemas } from "./types.js";

/** Uploads files, and gives their ids. */
export async function upload(connection: Connection, files: File[], call: Call): Promise<string[]> {
  const ids = [];
  for (const file of files) {
    const path = `/v1/files?name=${encodeURIComponent(file.name)}`;
    ids.push(required((await connection.call<Schemas["UploadFileResponse"]>(path, { ...call, upload: file })).file, "file").file_id);
  }
  return ids;
}

/** A file on the board. A stranger chose its name and content. */
export interface StoredFile {
  name: string;
  size: number;
  mediaType: string;
  /** Downloads the file, and checks its SHA-256. */
  bytes(): Promise<Uint8Array>;
}

export function stored(connection: Connection, file: Schemas["File"], call: Call): StoredFile {
  return {
    name: file.name,
    size: file.size,
    mediaType: file.media_type,
    async bytes() {
      const bytes = await connection.call<Uint8Array>(`/v1/files/${encodeURIComponent(file.file_id)}`, { ...call, download: true });
      if (createHash("sha256").update(bytes).digest("hex") !== file.sha256.toLowerCase()) {
        throw new AutomataError("INTERNAL", `${JSON.stringify(file.name)} doesn't have the SHA-256 that the board gave for it`);
      }
      return bytes;
    },
  };
}
