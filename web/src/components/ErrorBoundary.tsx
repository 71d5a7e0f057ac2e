import { Component, type ReactNode } from "react";
import { Failure } from "./Answered";

/** Keeps the rest of the page usable if a view throws. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error: Error | null }> {
  override state = { error: null as Error | null };

  static getDerivedStateFromError(error: Error) {
    return { error: new Error(`This view could not be drawn: ${error.message}`) };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return <Failure error={this.state.error} retry={() => this.setState({ error: null })} />;
  }
}
