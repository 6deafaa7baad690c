// Writes two services' spans as OTLP JSON, one request a line, with the OpenTelemetry SDK.
const {trace, context, SpanKind, SpanStatusCode} = require('@opentelemetry/api');
const {resourceFromAttributes} = require('@opentelemetry/resources');
const {BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor} = require('@opentelemetry/sdk-trace-base');
const {JsonTraceSerializer} = require('@opentelemetry/otlp-transformer');

function service(name) {
  const exporter = new InMemorySpanExporter();
  const resource = resourceFromAttributes({'service.name': name});
  const provider = new BasicTracerProvider({resource, spanProcessors: [new SimpleSpanProcessor(exporter)]});
  return {exporter, tracer: provider.getTracer('shop', '1.0')};
}
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

async function main() {
  const web = service('web'), database = service('database');
  await Promise.all([1, 2].map(async (order) => {
    const attributes = {order, price: 9.5, gift: order === 2, tags: ['a', 'é'], note: '=1+1'};
    const request = web.tracer.startSpan('GET /order', {kind: SpanKind.SERVER, attributes});
    await sleep(2);
    const query = database.tracer.startSpan('SELECT', {}, trace.setSpan(context.active(), request));
    await sleep(3 * order);
    query.addEvent('lock taken', {waited: order});
    if (order === 2) query.setStatus({code: SpanStatusCode.ERROR, message: 'timeout'});
    query.end();
    await sleep(1);
    request.end();
  }));
  for (const {exporter} of [web, database]) {
    console.log(Buffer.from(JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans())).toString());
  }
}
main();
