// Reads server-sent events from a fetch. EventSource can send neither a token nor a body.

/**
 * @param {ReadableStream<Uint8Array>} body
 * @returns {AsyncGenerator<{kind: string, data: string}>}
 */
export async function* readEvents(body) {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  let kind = 'message';
  let data = [];
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = decoder.decode(chunk.value, { stream: true }).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('event:')) kind = line.slice('event:'.length).trim();
        else if (line.startsWith('data:')) data.push(line.slice('data:'.length).trim());
        else if (line === '' || line === '\r') {
          if (data.length) yield { kind, data: data.join('\n') };
          kind = 'message';
          data = [];
        }
      }
    }
  } finally {
    // Hangs up if the caller left early. A stream that has failed has nothing more to say.
    reader.cancel().catch(() => {});
  }
}
