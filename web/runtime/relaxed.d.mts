/** A build of the executor, gzipped and in base64. mk/runtime.mk writes the script. */
declare const build: string;
export default build;
