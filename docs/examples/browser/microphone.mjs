// Runs on the audio thread, and passes the samples on to the page.
registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    process([[samples]]) {
      if (samples) this.port.postMessage(samples);
      return true;
    }
  },
);
