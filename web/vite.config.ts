import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses work under any path prefix.
  base: "./",
  build: {
    assetsDir: "ui",
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    modulePreload: false,
    rollupOptions: {
      // Libraries mark their files "use client", which matters only to rendering on a server.
      onwarn(warning, warn) {
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
  server: { proxy: { "/api": "http://127.0.0.1:8266" } },
});
