export { FleetError, type FileFault } from './faults';
export { synthFleet, type FleetProps } from './synth-fleet';
