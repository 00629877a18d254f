appId: app.vitrine.Vitrine
productName: Vitrine
icon: packaging/icon.png
artifactName: ${name}-${version}-${os}-${arch}.${ext}
directories:
  output: release
  buildResources: packaging
publish: null
beforeBuild: ./packaging/before-build.js
electronLanguages: [en-US, en]

# Everything in plain JavaScript is bundled, so only native modules are listed, each platform taking its own binaries.
files:
  - from: .
    filter:
      - package.json
      - dist/*.{js,cjs}
      - dist/{renderer,native}/**
      - '!dist/{cli,sdk}{,-*}.{js,cjs}'
      - '!**/*.map'
      - profiles/**
  - from: node_modules/node-pty
    to: node_modules/node-pty
    filter:
      - '{package.json,LICENSE}'
      - lib/**/*.js
      - '!**/*.test.js'
      - build/Release/{*.node,spawn-helper}
      - prebuilds/${platform}-${arch}/**
      - '!**/*.pdb'
  - from: node_modules/@napi-rs
    to: node_modules/@napi-rs
    filter:
      - keyring/**
      - keyring-${platform}-${arch}{,-gnu,-msvc}/**

# Other programs cannot run or read a file inside the archive.
asar: true
asarUnpack:
  - dist/native/**
  - '**/node_modules/**'

electronFuses:
  runAsNode: false
  enableNodeOptionsEnvironmentVariable: false
  enableNodeCliInspectArguments: false
  enableEmbeddedAsarIntegrityValidation: true
  onlyLoadAppFromAsar: true
  grantFileProtocolExtraPrivileges: false
  enableCookieEncryption: true
  resetAdHocDarwinSignature: true

# scripts/deb.js makes the package from this folder. There is no AppImage: it cannot install an AppArmor profile, and on
# Ubuntu it would start with Chromium's sandbox off, which the app refuses.
linux:
  target: [dir]
  # `vitrine` is the command line, which runs on Node.
  executableName: vitrine-app

mac:
  target: [dmg, zip]
  category: public.app-category.developer-tools
  minimumSystemVersion: '13.0'
  hardenedRuntime: true
  entitlements: packaging/mac/entitlements.plist
  entitlementsInherit: packaging/mac/entitlements.plist

win:
  target: [nsis]
  # The SDK loads nothing from a path that holds ".asar", so its programs lie apart. backends/mxc/sdk.ts points it there.
  extraResources:
    - from: node_modules/@microsoft/mxc-sdk/bin/${arch}
      to: mxc/${arch}
      filter: ['*.{exe,dll}']
  files:
    - from: node_modules/@microsoft/mxc-sdk
      to: node_modules/@microsoft/mxc-sdk
      filter:
        - '{package.json,LICENSE.md}'
        - dist/**/*.js
    - from: node_modules/koffi
      to: node_modules/koffi
      filter: ['{package.json,LICENSE.txt}', '**/*.{js,cjs}', '!{doc,vendor}/**']
    - from: node_modules/@koromix/koffi-win32-${arch}
      to: node_modules/@koromix/koffi-win32-${arch}
    - from: node_modules/semver
      to: node_modules/semver

nsis:
  oneClick: false
  allowToChangeInstallationDirectory: true
