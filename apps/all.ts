// What `npm run synth` runs. Each app also runs alone: node build/apps/minimal.js
import './air-gapped';
import './behind-proxy';
import './fleet';
import './larger-app';
import './minimal';
import './production';
import './stock';
